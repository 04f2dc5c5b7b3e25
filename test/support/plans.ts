import { specFromText } from "../../src/drivers/files/spec-file.ts";
import { stageNames } from "../../src/operations/plan.ts";
import { topologyOf } from "../../src/operations/report/topology.ts";
import { resolveOffline } from "../../src/operations/targets/eks/index.ts";
import { eksLayout } from "../../src/operations/targets/eks/layout.ts";
import { renderCluster } from "../../src/render/cluster.ts";

/** A plan report with the diagram of a real spec, and the changes that `changesOf` picks for its objects and Model. */
export function planOf(spec, changesOf, more = {}) {
  const loaded = specFromText("slipway.yaml", spec, { variables: {} });
  const { model, profile } = resolveOffline(loaded);
  const { objects } = renderCluster(loaded, profile);
  const changes = changesOf({ objects, model }).map((change) => ({
    stage: "workloads",
    layer: "workloads",
    ...change,
  }));
  const topology = topologyOf(objects, profile, eksLayout(model, undefined), changes);
  return { name: "shop", place: "somewhere", stages: stageNames(changes), changes, findings: [], topology, ...more };
}

export function withApps(spec, count) {
  const app = (index) =>
    `  app-${index}: {image: "example.com/team/app-${index}:1.0", port: 80, routes: [{host: app-${index}.example.com, path: /, group: g${Math.floor(index / 40)}}]}\n`;
  return spec + Array.from({ length: count }, (_, index) => app(index)).join("");
}
