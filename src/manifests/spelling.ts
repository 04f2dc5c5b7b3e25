import { fieldsOf, itemsOf, valueAt } from "../collections/fields.ts";
import type { Path } from "../diagnostics/source.ts";
import type { KubeObject } from "../kubernetes/objects.ts";

const KINDS = [
  "Deployment",
  "StatefulSet",
  "DaemonSet",
  "Service",
  "Ingress",
  "IngressClass",
  "CronJob",
  "HorizontalPodAutoscaler",
  "PodDisruptionBudget",
];
const GROUPS = ["apps", "batch", "policy", "autoscaling", "extensions", "networking.k8s.io"];
const PATH_TYPES = ["Exact", "Prefix", "ImplementationSpecific"];

export interface Misspelling {
  path: Path;
  written: string;
  meant: string;
}

/** The rules match these values exactly, so they would skip an object with a near miss such as `kind: deployment`. */
export function misspellings({ apiVersion, kind, spec }: KubeObject): Misspelling[] {
  const found: Misspelling[] = [];
  const compare = (path: Path, written: unknown, known: readonly string[]): void => {
    if (typeof written !== "string" || known.includes(written)) return;
    const meant = known.find((word) => word.toLowerCase() === normalized(written));
    if (meant) found.push({ path, written, meant });
  };
  const version = normalized(apiVersion);
  if (version !== "v1" && !GROUPS.includes(version.split("/")[0] ?? "")) return found;
  compare(["apiVersion"], apiVersion, [version]);
  compare(["kind"], kind, KINDS);
  compare(["spec", "scaleTargetRef", "kind"], valueAt(spec, "scaleTargetRef", "kind"), KINDS);
  for (const [rule, { http }] of itemsOf(valueAt(spec, "rules")).map(fieldsOf).entries()) {
    for (const [index, { pathType }] of itemsOf(valueAt(http, "paths")).map(fieldsOf).entries()) {
      compare(["spec", "rules", rule, "http", "paths", index, "pathType"], pathType, PATH_TYPES);
    }
  }
  return found;
}

function normalized(text: string): string {
  return text.normalize("NFKC").trim().replace(/\.$/, "").toLowerCase();
}
