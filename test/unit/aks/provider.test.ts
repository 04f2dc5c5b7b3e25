import { describe, expect, it } from "vitest";
import { gpuVendor } from "../../../src/catalog/azure-vm-sizes.ts";
import { checkAksChange } from "../../../src/checks/aks/platform.ts";
import { checkUpgradePath } from "../../../src/checks/aks/upgrade-path.ts";
import { aksStages } from "../../../src/model/aks/stages.ts";
import { resumingStages } from "../../../src/model/aks/unfinished.ts";
import { fixFor } from "../../../src/operations/targets/aks/await-resources.ts";
import { isUpgradeStopped } from "../../../src/operations/targets/aks/state.ts";
import { isLostWithCluster } from "../../../src/operations/targets/aks/volumes.ts";
import { azureResources } from "../../../src/render/aks/resources.ts";
import { wantedFields } from "../../../src/sandbox/azure/crossplane/parameters.ts";
import { aksSpec } from "../../support/aks.ts";
import { modelOf, observed, running, settled } from "./support.ts";

const clusterOf = (model) => azureResources(model).find(({ kind }) => kind === "KubernetesCluster");
const names = (stages) => stages.map(({ name }) => name);

/** A platform built from `from`, whose cluster Azure reports with `more`, and what the edits `to` come to. */
function edited(from, to, more = (_fields) => ({})) {
  const previous = modelOf(from);
  const resources = running(previous).map((one) =>
    one.kind === "KubernetesCluster" ? settled(one, more(one.status.atProvider)) : one,
  );
  const seen = observed(previous, resources);
  const edits = { ...from, ...to };
  const model = modelOf(edits, previous, seen);
  return { model, seen, resources, loaded: aksSpec(edits), stages: aksStages(model, previous, seen) };
}
const firstPoolWith = (fields) => (held) => ({ defaultNodePool: { ...held.defaultNodePool, ...fields } });

describe("what the provider asks of Azure", () => {
  const AUTOSCALED = { "aks.pools.system.size": { min: 2, max: 9 } };

  it("leaves the count of an autoscaled first pool alone", () => {
    const cluster = clusterOf(modelOf(AUTOSCALED));
    const held = { defaultNodePool: { nodeCount: 7 } };
    expect(wantedFields(cluster, held).defaultNodePool.nodeCount).toBe(7);
    const nested = { ...cluster, spec: { ...cluster.spec, initProvider: { defaultNodePool: { nodeCount: 2 } } } };
    expect(wantedFields(nested, held).defaultNodePool.nodeCount).toBe(2);
  });

  it("keeps the add-ons and tags of Azure Policy, and drops a tag that left the spec", () => {
    const added = { azurePolicyEnabled: true, microsoftDefender: { logAnalyticsWorkspaceId: "/w" } };
    const tags = { old: "1", CostCenter: "7", "slipway-platform": "demo-aks" };
    const { model } = edited({ tags: { old: "1" } }, { tags: {} }, () => ({ tags }));
    // Crossplane's next look may still show the removed tag.
    const stale = running(model).map((one) => settled(one, { tags }));
    for (const next of [model, modelOf({}, model, observed(model, stale))]) {
      const wanted = wantedFields(clusterOf(next), { ...added, tags });
      expect(wanted).toMatchObject(added);
      expect(wanted.tags).toEqual({ CostCenter: "7", "slipway-platform": "demo-aks" });
    }
  });

  it("has a maintenance window, unless a patch gives its own", () => {
    const window = (edits) => clusterOf(modelOf(edits)).spec.forProvider.maintenanceWindowNodeOs;
    expect(window({ "aks.nodeOsUpgrade": { dayOfWeek: "Friday" } })).toMatchObject({
      dayOfWeek: "Friday",
      duration: 4,
    });
    const daily = { frequency: "Daily", interval: 1, duration: 6 };
    const patches = { "KubernetesCluster/*": { spec: { forProvider: { maintenanceWindowNodeOs: daily } } } };
    expect(window({ patches })).toEqual(daily);
  });

  it("opens the API only when `endpoint` is taken out of the spec", () => {
    const closed = { "aks.endpoint": { publicCidrs: ["203.0.113.7/32"] } };
    const stillClosed = () => ({ apiServerAccessProfile: { authorizedIpRanges: ["203.0.113.7/32"] } });
    expect(edited({}, {}, stillClosed).model.publicCidrs).toBeUndefined();
    const opened = modelOf({}, modelOf(closed));
    expect([opened.publicCidrs, modelOf({}, opened).publicCidrs]).toEqual([["0.0.0.0/0"], ["0.0.0.0/0"]]);
    expect(edited(closed, {}).model.publicCidrs).toEqual(["203.0.113.7/32"]);
    expect(edited({}, {}).model.publicCidrs).toBeUndefined();
  });
});

describe("a GPU pool", () => {
  it.each([
    ["Standard_NC4as_T4_v3", "nvidia"],
    ["standard_nd96isr_h100_v5", "nvidia"],
    ["Standard_NV36ads_A10_v5", "nvidia"],
    ["Standard_ND96isr_MI300X_v5", "amd"],
    ["Standard_NV8as_v4", "amd"],
    ["Standard_NP10s", undefined],
    ["Standard_D4s_v5", undefined],
  ])("%s has a GPU of %s", (size, vendor) => expect(gpuVendor(size)).toBe(vendor));

  it("states its driver without a new id or a rotation", () => {
    const gpu = { vmSize: "Standard_NC4as_T4_v3" };
    const { model, stages } = edited({ "aks.pools": { system: gpu, gpu } }, {});
    expect(azureResources(model).at(-1).spec.forProvider.gpuDriver).toBe("Install");
    expect(clusterOf(model).spec.forProvider.defaultNodePool.gpuDriver).toBe("Install");
    expect([model.pools[0].id, names(stages)]).toEqual(["gpuc77d8", ["infrastructure"]]);
  });

  it("cannot take the place of a first pool that has no GPU", () => {
    const { loaded, model, resources } = edited({}, { "aks.pools.system.vmSize": "Standard_NC4as_T4_v3" });
    expect(checkAksChange(loaded, model, resources).map(({ rule }) => rule)).toEqual(["aks-immutable"]);
  });
});

describe("scaling in", () => {
  const sizes = (from, to, nodeCount) =>
    edited({ "aks.pools.system.size": from }, { "aks.pools.system.size": to }, firstPoolWith({ nodeCount })).stages.map(
      ({ name, drains, steps }) => [name, drains, ...steps.map(({ model }) => model.firstPool.size.max)],
    );
  const staged = (before, ...after) => [
    ["infrastructure", [], before],
    ["scale-in-pool-system", ["system"], ...after],
  ];

  it("is a stage that evicts, however the size is lowered", () => {
    expect(sizes(5, 3, 5)).toEqual(staged(5, 3));
    expect(sizes({ min: 2, max: 9 }, { min: 2, max: 4 }, 6)).toEqual(staged(9, 4));
    expect(sizes({ min: 2, max: 9 }, 2, 6)).toEqual(staged(9, 2));
    expect(sizes({ min: 2, max: 9 }, { min: 2, desired: 3, max: 9 }, 6)).toEqual(staged(9, 3, 9));
  });

  it("is not one when no node goes", () => {
    expect(sizes({ min: 2, max: 4 }, { min: 2, max: 4 }, 6)).toEqual([["infrastructure", [], 4]]);
    expect(sizes(3, 5, 3)).toEqual([["infrastructure", [], 5]]);
    expect(sizes({ min: 2, max: 9 }, { min: 1, max: 6 }, 6)).toEqual([["infrastructure", [], 6]]);
  });
});

it("guards an edit in place only if it evicts pods", () => {
  const drained = (edits) => edited({ "aks.pools.apps": {} }, edits).stages[0].drains.map((id) => id.slice(0, 4));
  const patched = (forProvider) => ({ patches: { "KubernetesCluster/*": { spec: { forProvider } } } });
  expect(drained({ tags: { team: "shop" }, ...patched({ azurePolicyEnabled: true }) })).toEqual([]);
  expect(drained(patched({ httpProxyConfig: { noProxy: ["example.com"] } }))).toEqual(["syst", "apps"]);
  expect(drained({ "aks.pools.apps": { taints: [{ key: "own", effect: "NoSchedule" }] } })).toEqual([]);
  expect(drained({ "aks.pools.apps": { taints: [{ key: "own", effect: "NoExecute" }] } })).toEqual(["apps"]);
});

describe("an unfinished operation", () => {
  const resumed = (...versions) => {
    const { model, seen } = edited({}, {});
    const kubelets = versions.map((version) => ({ pool: "system", version }));
    return resumingStages(model, seen, kubelets).map(({ drains, steps }) => ({ drains, ...steps[0].resumes }));
  };

  it("is found from the kubelets", () => {
    expect(resumed("v1.36.2", "v1.36.0")).toEqual([]);
    expect(resumed("v1.36.2", "v1.35.9")).toEqual([{ id: "system", drains: ["system"], outdated: 1, missing: 0 }]);
    expect(resumed("v1.36.2")).toEqual([{ id: "system", drains: [], outdated: 0, missing: 1 }]);
  });

  it("on the control plane is told from one that still runs", () => {
    const at = (kubernetesVersion, currentKubernetesVersion) =>
      isUpgradeStopped(settled(clusterOf(modelOf()), { kubernetesVersion, currentKubernetesVersion }));
    expect([at("1.36", "1.35.2"), at("1.35", "1.35.2"), at("1.36", "1.36.2")]).toEqual([true, false, false]);
  });

  it("that left no first pool is no rename, and lets the size be corrected", () => {
    const fallback = firstPoolWith({ name: "slipwayrot" });
    const { loaded, model, resources, stages } = edited({}, { "aks.pools.system.vmSize": "Standard_D2s_v5" }, fallback);
    expect(checkAksChange(loaded, model, resources)).toEqual([]);
    expect(stages[0].steps[0].model.firstPool).toMatchObject({ id: "system", vmSize: "Standard_D2s_v5" });
  });

  it("in zones that lack the size names the field to set", () => {
    expect(fixFor("AvailabilityZoneNotSupported: The supported zones are '1,3'")).toContain("`zones`");
    expect(fixFor("AllocationFailed")).not.toContain("`zones`");
  });
});

it.each([
  ["1.33", "1.36", ["error"]],
  ["1.33", "1.34", ["error"]],
  ["1.34", "1.36", ["warning"]],
  ["1.33", "1.33", []],
  ["1.35", "1.37", []],
])("an upgrade from %s to %s, when 1.35 is the oldest supported version, gives %j", (from, to, severities) => {
  const { loaded, model, seen } = edited({ kubernetes: from }, { kubernetes: to });
  const found = checkUpgradePath(loaded, model, seen, "2026-12-25");
  expect(found.map(({ severity }) => severity)).toEqual(severities);
  for (const { fix } of found) expect(fix).toMatch(/az aks upgrade .* --kubernetes-version 1.35/);
});

const disk = (group) => `/subscriptions/s/resourcegroups/${group}/providers/Microsoft.Compute/disks/d`;
const csi = (driver, volumeHandle, volumeAttributes = {}) => ({
  spec: { csi: { driver, volumeHandle, volumeAttributes } },
});

it.each([
  ["a disk in the node resource group", csi("disk.csi.azure.com", disk("mc_shop")), true],
  ["a disk elsewhere", csi("disk.csi.azure.com", disk("data")), false],
  ["an in-tree disk", { spec: { azureDisk: { diskURI: disk("MC_shop") } } }, true],
  ["a share that names no group", csi("file.csi.azure.com", "#account#share"), true],
  ["a share elsewhere", csi("file.csi.azure.com", "data#account#share"), false],
  ["a static share elsewhere", csi("file.csi.azure.com", "any", { resourceGroup: "data" }), false],
  ["a volume on the nodes", csi("driver.longhorn.io", "pvc-1"), true],
  ["a snapshot", { spec: { driver: "disk.csi.azure.com" }, status: { snapshotHandle: disk("MC_shop") } }, true],
  ["an NFS export", { spec: { nfs: { server: "files.example.com" } } }, false],
])("%s is placed in or outside the node resource group", (_what, object, lost) =>
  expect(isLostWithCluster(object, "MC_shop")).toBe(lost),
);
