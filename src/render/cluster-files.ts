import { type KubeObject, objectAddress } from "../catalog/kubernetes-objects.ts";
import { APP_LABEL } from "../catalog/labels.ts";
import { skipsCrds } from "./charts/nginx-controllers.ts";
import type { ChartRelease, ClusterContents } from "./cluster-contents.ts";
import { applyRank, precedesCharts } from "./workloads/apply-order.ts";
import { toYaml } from "./yaml.ts";

/** The files of `charts/` and `manifests/`. They hold no Secret, and `kubectl apply -f` reads them in a working order. */
export function clusterFiles({ charts, objects }: ClusterContents): Record<string, string> {
  const documents = new Map<string, string[]>();
  const ranked = objects.map((object) => ({ object, rank: applyRank(object) })).sort((a, b) => a.rank - b.rank);
  for (const { object } of ranked) {
    const file = `manifests/${manifestFile(object)}.yaml`;
    const texts = documents.get(file) ?? [];
    documents.set(file, texts);
    texts.push(
      object.kind === "Secret"
        ? `# ${objectAddress(object)} is left out, since it is secret. Make it before you apply these files.\n`
        : toYaml(object),
    );
  }
  return Object.fromEntries([
    ...charts.map((release) => [`charts/${release.name}.values.yaml`, valuesHeader(release) + toYaml(release.values)]),
    ...[...documents].map(([file, texts]) => [file, texts.join("---\n")]),
  ]);
}

function manifestFile(object: KubeObject): string {
  const app = object.metadata.labels?.[APP_LABEL];
  if (object.kind === "Namespace") return "00-namespaces";
  if (app !== undefined && /^[a-z0-9-]+$/.test(app)) return `app-${app}`;
  return precedesCharts(object) ? "10-configuration" : "others";
}

/** How `helm install` names a release's chart. */
export function helmSource({ chart, repository }: ChartRelease): string {
  if (!repository) return JSON.stringify(chart);
  return repository.startsWith("oci://")
    ? `${repository.replace(/\/+$/, "")}/${chart}`
    : `${chart} --repo ${repository}`;
}

function valuesHeader(release: ChartRelease): string {
  const { name, namespace, repository, version, after } = release;
  const lines = [
    `helm upgrade --install ${name} ${helmSource(release)}${version ? ` --version ${version}` : ""} \\`,
    `  --namespace ${namespace} --values ${name}.values.yaml --wait${skipsCrds(release) ? " --skip-crds" : ""}`,
    ...(after.length > 0 ? [`Install it after ${after.join(", ")}.`] : []),
    ...(repository ? [] : ["The chart's path starts at the spec's folder."]),
  ];
  return lines.map((line) => `# ${line}\n`).join("");
}
