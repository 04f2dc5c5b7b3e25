import { afterAll, describe, expect, it, vi } from "vitest";
import { parse } from "yaml";
import { AksSandbox, ANY_DATE } from "../support/aks.ts";
import { succeeded } from "../support/folder.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const sandbox = new AksSandbox();
afterAll(() => sandbox.stop());

const PATIENCE = { timeout: 120_000, interval: 1000 };
const UP = `up --yes ${ANY_DATE}`;
const capacity = async (vcpus = "") => succeeded(await sandbox.slipway(`sandbox azure capacity ${vcpus}`.trim()));
const cluster = async () => (await sandbox.managed("kubernetesclusters"))[0];
const stages = async () => (await sandbox.json(`plan ${ANY_DATE}`)).stages;
const unhealthy = async () =>
  JSON.parse((await sandbox.attempt("status --json")).stdout).health.filter(({ healthy }) => !healthy);
const kubectl = async (args, object = undefined) =>
  succeeded(await sandbox.tool(`kubectl --context demo-aks ${args}`, { input: object && JSON.stringify(object) }));
const manage = async (args, input = undefined) =>
  succeeded(await sandbox.tool(`${sandbox.kubectl} -n crossplane-system ${args}`, { input }));
const pod = (name, spec, container = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace: "default" },
  spec: { ...spec, containers: [{ name, image: "app", ...container }] },
});

async function expectFailure(command, text) {
  const { exitCode, all } = await sandbox.attempt(command);
  expect([exitCode, all]).toEqual([1, expect.stringMatching(text)]);
}

describe("an AKS platform", () => {
  it("starts an autoscaled first pool at `desired`, and can update a GPU pool", async () => {
    sandbox.set({
      kubernetes: "1.35",
      "aks.endpoint": { publicCidrs: ["203.0.113.7/32"] },
      "aks.pools.system": { vmSize: "Standard_D2s_v5", size: { min: 1, desired: 2, max: 3 } },
      "aks.pools.gpu": { vmSize: "Standard_NC4as_T4_v3", size: 1, taints: [{ key: "gpu" }] },
    });
    await sandbox.run(UP);
    expect((await sandbox.nodes()).filter((node) => node.startsWith("system"))).toHaveLength(2);
    expect(await stages()).toEqual([]);
  });

  it("takes new authorized IP ranges from someone whom its API refuses", async () => {
    // The sandbox enforces no ranges, so a token that the cluster does not know stands in for a wrong address.
    await manage("annotate kubernetescluster demo-aks crossplane.io/paused=true");
    const { data } = await sandbox.management("get secret demo-aks-kubeconfig -n crossplane-system");
    const config = parse(atob(data.kubeconfig));
    config.users[0].user = { token: "unknown" };
    const patch = JSON.stringify({ data: { kubeconfig: btoa(JSON.stringify(config)) } });
    await manage(`patch secret demo-aks-kubeconfig --type merge -p ${patch}`);
    await expectFailure("down --yes", /volumes cannot be listed/);

    sandbox.set({ "aks.endpoint.publicCidrs": ["198.51.100.7/32"] });
    expect((await sandbox.run(UP)).all).toContain("cannot access the cluster");
    expect((await cluster()).status.atProvider.apiServerAccessProfile.authorizedIpRanges).toEqual(["198.51.100.7/32"]);
  });

  it("takes edits after the first pool has grown, keeps its nodes, and opens the API without `publicCidrs`", async () => {
    const large = ["one", "two", "three"].map((name) => pod(name, {}, { resources: { requests: { cpu: "1" } } }));
    await kubectl("apply -f -", { apiVersion: "v1", kind: "List", items: large });
    await vi.waitFor(
      async () => expect((await cluster()).status.atProvider.defaultNodePool.nodeCount).toBe(3),
      PATIENCE,
    );
    await kubectl("delete pods --all -n default");
    const before = (await kubectl("get nodes -o name")).stdout;

    sandbox.set({ tags: { team: "shop" }, "aks.endpoint": undefined });
    await sandbox.run(UP);
    const { atProvider } = (await cluster()).status;
    expect([atProvider.tags.team, atProvider.apiServerAccessProfile.authorizedIpRanges]).toEqual([
      "shop",
      ["0.0.0.0/0"],
    ]);
    expect((await kubectl("get nodes -o name")).stdout).toBe(before);
    expect(await stages()).toEqual([]);
  });

  it("removes nodes only in a stage with a health gate", async () => {
    sandbox.set({ "aks.pools.system.size": 1 });
    expect(await stages()).toEqual(["scale-in-pool-system"]);
    expect((await sandbox.run(UP)).all).toContain("Health gate");
    expect(await sandbox.nodes()).toEqual(["gpu Standard_NC4as_T4_v3 v1.35", "system Standard_D2s_v5 v1.35"]);
  });

  it("reports a pool upgrade that failed, and resumes it", async () => {
    await capacity("8");
    sandbox.set({ kubernetes: "1.36" });
    await expectFailure(UP, /the pool gpu has 1 node older than 1.36[\s\S]*AllocationFailed/);
    expect(await unhealthy()).toMatchObject([{ detail: "the pool gpu has 1 node older than 1.36" }]);
    expect(await stages()).toEqual(["resume-pool-gpu"]);
    await capacity();
    await sandbox.run(UP);
    expect(await sandbox.nodes()).toEqual(["gpu Standard_NC4as_T4_v3 v1.36", "system Standard_D2s_v5 v1.36"]);
    expect(await stages()).toEqual([]);
  });

  it("reports a pool whose creation failed, and lets it be taken out again", async () => {
    await capacity("6");
    sandbox.set({ "aks.pools.more": { size: 1 } });
    await expectFailure(UP, /the pool more lacks 1 node[\s\S]*AllocationFailed/);
    expect(await stages()).toEqual(["resume-pool-more"]);
    expect(await unhealthy()).toMatchObject([{ detail: "the pool more lacks 1 node" }]);
    sandbox.set({ "aks.pools.more": undefined, "aks.pools.gpu": undefined });
    await sandbox.run(UP);
    expect(await sandbox.nodes()).toEqual(["system Standard_D2s_v5 v1.36"]);
  });

  it("recovers from a rotation that failed after the first pool was deleted", async () => {
    await capacity("10");
    sandbox.set({ "aks.pools.system.vmSize": "Standard_D4s_v5" });
    await expectFailure(UP, /AllocationFailed/);
    expect((await cluster()).status.atProvider.defaultNodePool.name).toBe("slipwayrot");
    await capacity();
    await sandbox.run(UP);
    expect(await sandbox.nodes()).toEqual(["system Standard_D4s_v5 v1.36"]);
    expect(await stages()).toEqual([]);
  });
});

describe("`down` on AKS", () => {
  const disks = async () => (await sandbox.azure()).filter(({ kind }) => kind === "Disk");

  it("refuses while the cluster has a disk", async () => {
    const claim = {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "data", namespace: "default" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    };
    const user = pod("db", { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] });
    await kubectl("apply -f -", { apiVersion: "v1", kind: "List", items: [claim, user] });
    await vi.waitFor(async () => expect(await disks()).toHaveLength(1), PATIENCE);
    await expectFailure("down --yes", /would delete these volumes[\s\S]*default\/data/);
    expect((await sandbox.hello()).status).toBe(200);
  });

  it("refuses when it cannot list the volumes", async () => {
    await manage("annotate kubernetescluster demo-aks crossplane.io/paused=true");
    await manage("delete secret demo-aks-kubeconfig");
    await expectFailure("down --yes", /volumes cannot be listed/);
    expect(await disks()).toHaveLength(1);
    await manage("annotate kubernetescluster demo-aks crossplane.io/paused-");
    await vi.waitFor(() => manage("get secret demo-aks-kubeconfig"), PATIENCE);
  });

  it("lists the disk with --delete-volumes, and keeps a group that holds someone else's resource", async () => {
    const network = JSON.stringify({
      apiVersion: "network.azure.m.upbound.io/v1beta1",
      kind: "VirtualNetwork",
      metadata: { name: "theirs" },
      spec: {
        providerConfigRef: { kind: "ProviderConfig", name: "demo-aks" },
        managementPolicies: ["Observe", "Create"],
        forProvider: { location: "eastus", resourceGroupName: "demo-aks", addressSpace: ["10.9.0.0/16"] },
      },
    });
    for (const verb of ["apply", "wait --for=condition=Ready --timeout=120s", "delete"])
      await manage(`${verb} -f -`, network);
    const { all } = await sandbox.run("down --yes --delete-volumes");
    expect(all).toMatch(/PersistentVolume\/pvc-[\s\S]*lost with the cluster \(default\/data\)/);
    expect(all).toContain("resources that this platform did not create");
    expect((await sandbox.azure()).map(({ name }) => name)).toEqual(["demo-aks", "theirs"]);
  });
});
