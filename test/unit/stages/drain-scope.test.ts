import { describe, expect, test } from "vitest";
import { drainScope } from "../../../src/operations/targets/eks/stages/drain-scope.ts";
import { outline } from "../../../src/operations/targets/eks/stages/outline.ts";
import { checkDrainScope } from "../../../src/operations/upgrade/drain-scope.ts";
import { nodesToRemove } from "../../../src/operations/upgrade/scale-in.ts";
import { FakeCloud, spec } from "./fake-cloud.ts";

const CSI_ZONE = "topology.ebs.csi.aws.com/zone";

function node(name, labels = {}, spec = {}) {
  const zone = `us-east-1${name[0]}`;
  const all = { "topology.kubernetes.io/zone": zone, [CSI_ZONE]: zone, "kubernetes.io/hostname": name, ...labels };
  return { metadata: { name, labels: all }, spec, status: { conditions: [{ type: "Ready", status: "True" }] } };
}

function pod(name, nodeName, spec = {}, ownerReferences = [{ kind: "StatefulSet", controller: true }]) {
  return { kind: "Pod", metadata: { name, namespace: "default", ownerReferences }, spec: { nodeName, ...spec } };
}

function volume(key, value) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: "In", values: [value] }] }];
  const claimRef = { namespace: "default", name: "data" };
  return { spec: { claimRef, nodeAffinity: { required: { nodeSelectorTerms } } }, status: { phase: "Bound" } };
}

const mounting = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };

describe("preflight for a drain", () => {
  const ZONES = "eks.pools.general.zones";
  const STRANDED = ["volume-zone PersistentVolumeClaim/default/data"];

  function findings(
    edits,
    { pods = [pod("db-0", "b1", mounting)], volumes = [volume(CSI_ZONE, "us-east-1b")], others = [] } = {},
  ) {
    const cloud = new FakeCloud(spec());
    const labels = { "slipway.dev/pool-id": cloud.record.pools[0].id, "slipway.dev/pool": "general" };
    const scope = drainScope(outline(cloud.stages(spec(edits)), [], new Set(), cloud.pools));
    const nodes = [node("a1", labels), node("b1", labels), ...others];
    return checkDrainScope(scope, nodes, pods, volumes).map(({ rule, resource }) => `${rule} ${resource}`);
  }

  test("refuses to move a pool out of a bound volume's zone, even while no pod mounts it", () => {
    expect(findings({ [ZONES]: ["us-east-1a"] })).toEqual(STRANDED);
    expect(findings({ [ZONES]: ["us-east-1a"] }, { pods: [] })).toEqual(STRANDED);
  });

  test.each([
    ["a new pool in the zone", { [ZONES]: ["us-east-1b"] }],
    ["a roll", { kubernetes: "1.33" }],
    ["Karpenter", { [ZONES]: ["us-east-1a"], "eks.karpenter": {} }],
    ["a shrink, which keeps the volume's node", { "eks.pools.general.size": 1 }],
  ])("passes with %s", (_, edits) => {
    expect(findings(edits)).toEqual([]);
  });

  test("counts another node in the zone only if the pod may run there", () => {
    const moved = { [ZONES]: ["us-east-1a"] };
    const pinned = [pod("db-0", "b1", { ...mounting, nodeSelector: { "slipway.dev/pool": "general" } })];
    expect(findings(moved, { others: [node("b2")] })).toEqual([]);
    expect(findings(moved, { others: [node("b2")], pods: pinned })).toEqual(STRANDED);
    expect(findings(moved, { others: [node("b2", {}, { taints: [{ key: "gpu", effect: "NoSchedule" }] })] })).toEqual(
      STRANDED,
    );
  });

  test("is not misled by a pod that selects its zone too", () => {
    const nodeSelector = { "slipway.dev/pool": "general", [CSI_ZONE]: "us-east-1b" };
    const pods = [pod("db-0", "b1", { ...mounting, nodeSelector })];
    expect(findings({ [ZONES]: ["us-east-1a"] }, { others: [node("b2")], pods })).toEqual(STRANDED);
  });

  test("refuses to roll the node of a local volume", () => {
    expect(findings({ kubernetes: "1.33" }, { volumes: [volume("kubernetes.io/hostname", "b1")] })).toEqual(STRANDED);
  });

  test("names the running pods without a controller on the drained nodes", () => {
    const finished = { ...pod("finished", "a1", {}, []), status: { phase: "Succeeded" } };
    const pods = [pod("bare", "a1", {}, []), pod("elsewhere", "b2", {}, []), pod("owned", "a1"), finished];
    expect(findings({ kubernetes: "1.33" }, { pods, others: [node("b2")] })).toEqual([
      "pod-no-controller Pod/default/bare",
    ]);
  });
});

describe("a shrink removes", () => {
  const nodes = ["a1", "a2", "a3", "b1", "b2"].map((name) => node(name));
  const removed = (size, pods = [], all = nodes) => nodesToRemove(all, pods, size).map(({ metadata }) => metadata.name);

  test("the emptiest nodes of the fullest zone", () => {
    expect(removed(2, [pod("x", "a1"), pod("y", "b1")]).sort()).toEqual(["a2", "a3", "b2"]);
  });

  test("a node that an interrupted run cordoned, first", () => {
    expect(removed(4, [], [...nodes.slice(0, 4), node("b2", {}, { unschedulable: true })])).toEqual(["b2"]);
  });

  test("a node whose pod would be lost, last", () => {
    expect(removed(1, [pod("bare", "a1", {}, [])])).not.toContain("a1");
  });
});
