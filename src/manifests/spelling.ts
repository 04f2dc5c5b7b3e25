import { isMapping } from "../collections/fields.ts";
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

/** The rules go by these words. With one slightly off, as in `kind: deployment`, they would pass the object over. */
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
  compare(["spec", "scaleTargetRef", "kind"], member(member(spec, "scaleTargetRef"), "kind"), KINDS);
  for (const [rule, { http }] of mapsIn(member(spec, "rules")).entries()) {
    for (const [index, { pathType }] of mapsIn(member(http, "paths")).entries()) {
      compare(["spec", "rules", rule, "http", "paths", index, "pathType"], pathType, PATH_TYPES);
    }
  }
  return found;
}

function normalized(text: string): string {
  return text.normalize("NFKC").trim().replace(/\.$/, "").toLowerCase();
}

function member(map: unknown, key: string): unknown {
  return isMapping(map) ? map[key] : undefined;
}

function mapsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.map((item) => (isMapping(item) ? item : {})) : [];
}
