import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../src/drivers/wait.ts";
import { runStages, UpgradeRunner } from "../../../src/operations/upgrade/runner.ts";
import { FakeCluster } from "./fake-cluster.ts";

/** A cluster with two pods on pool `old`, and the two stages that replace that pool with `new`. */
function setUp() {
  const cluster = new FakeCluster();
  const { log } = cluster;
  cluster.addNode("old1", { pool: "old" });
  cluster.addNode("old2", { pool: "old" });
  cluster.addWorkload("web", ["old1", "old2"]);
  const logs = (text) => async () => void log.push(text);
  const newPool = {
    selector: "pool=new",
    ready: [{ pool: "new", selector: "pool=new", count: 1 }],
    disableScaleDown: true,
  };
  const create = {
    async apply() {
      log.push("create pool");
      cluster.launch("new1", { pool: "new" });
      return [{ ...newPool, awaitCloud: logs("await cloud") }];
    },
    after: logs("after"),
  };
  const remove = {
    drains: { drained: () => cluster.list("Node", "pool=old"), future: [] },
    before: logs("before"),
    drainFirst: {
      onto: [{ ...newPool, uncordon: true }],
      updateWorkloads: logs("update workloads"),
      nodes: { pool: "old", selector: "pool=old", size: async () => 2 },
      enableScaleDown: "pool=new",
    },
    async apply() {
      log.push("delete pool");
      for (const name of ["old1", "old2"]) cluster.remove("Node", name);
      return [];
    },
  };
  const run = (stages, { suppressed = [], connect = async () => cluster.connection } = {}) => {
    const unsuppressed = (findings) => findings.filter(({ rule }) => !suppressed.includes(rule));
    const runner = new UpgradeRunner(cluster.context, connect, unsuppressed);
    return runStages(
      cluster.context,
      Object.entries(stages).map(([name, stage]) => ({ name, changes: [name], apply: () => runner.run(stage) })),
    );
  };
  const applying = (action) => ({
    async apply() {
      action();
      return [];
    },
  });
  return { cluster, log, create, remove, run, applying };
}

const started = ({ events }) =>
  events.filter(({ type }) => type.endsWith("-started")).map(({ stage, step }) => (stage ? `[${stage}]` : step));

describe("order", () => {
  test("new nodes are Ready before the drain, and the drain ends before the old pool is deleted", async () => {
    const { cluster, log, create, remove, run } = setUp();
    await run({ create, remove });
    expect(log).toEqual([
      ...["create pool", "await cloud", "join new1", "disable scale-down new1", "after"],
      ...["before", "update workloads", "cordon old1", "cordon old2", "evict web from old1", "evict web from old2"],
      ...["deregister old1", "deregister old2", "enable scale-down new1", "delete pool"],
    ]);
    expect(started(cluster)).toEqual([
      ...["[create]", "Wait for the nodes of new", "Health gate"],
      ...["[remove]", "Preflight for a drain", "Wait for the nodes of new", "Drain old", "Health gate"],
    ]);
    expect(cluster.nodesOfPods()).toEqual(["new1", "new1"]);
  });

  test("the work after apply uses a new connection", async () => {
    const { cluster, run, applying } = setUp();
    let endpoint = "first";
    let used;
    const stage = { ...applying(() => (endpoint = "second")), after: async (access) => (used = access.endpoint) };
    await run({ stage }, { connect: async () => ({ ...cluster.connection, endpoint }) });
    expect(used).toBe("second");
  });

  test("a stage without changes is applied but not reported", async () => {
    const { cluster, log } = setUp();
    await runStages(cluster.context, [{ name: "empty", changes: [], apply: async () => log.push("applied") }]);
    expect([log, cluster.events]).toEqual([["applied"], []]);
  });

  test("without a cluster, a stage is applied unless it must drain", async () => {
    const { log, remove, run, applying } = setUp();
    const stages = { repair: applying(() => log.push("repair")), remove };
    await expect(run(stages, { connect: async () => undefined })).rejects.toThrow("The cluster is not running");
    expect(log).toEqual(["repair"]);
  });
});

describe("preflight", () => {
  function addLocalVolume(cluster) {
    const nodeSelectorTerms = [{ matchExpressions: [{ key: "pool", operator: "In", values: ["old"] }] }];
    const spec = {
      claimRef: { namespace: "default", name: "data" },
      nodeAffinity: { required: { nodeSelectorTerms } },
    };
    cluster.add({ kind: "PersistentVolume", metadata: { name: "data" }, spec, status: { phase: "Bound" } });
  }

  test("stops a stage over a problem that appeared during an earlier stage", async () => {
    const { cluster, log, create, remove, run } = setUp();
    cluster.clock.after(1, () => addLocalVolume(cluster));
    await expect(run({ create, remove })).rejects.toMatchObject({ findings: [{ rule: "volume-zone" }] });
    expect(log.at(-1)).toBe("after");
  });

  test("passes if the rule is suppressed", async () => {
    const { cluster, log, create, remove, run } = setUp();
    addLocalVolume(cluster);
    await run({ create, remove }, { suppressed: ["volume-zone"] });
    expect(log.at(-1)).toBe("delete pool");
  });

  test("stops a control plane upgrade over a Helm release with a removed API", async () => {
    const { cluster, log, run, applying } = setUp();
    const manifest = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: report}";
    const release = gzipSync(JSON.stringify({ manifest })).toString("base64");
    const labels = { owner: "helm", status: "deployed", name: "report", version: "1" };
    cluster.add({ kind: "ConfigMap", metadata: { name: "report.v1", labels }, data: { release } });
    const upgrade = { kubernetes: "1.33", ...applying(() => log.push("upgrade")) };
    await expect(run({ upgrade })).rejects.toMatchObject({ findings: [{ rule: "api-removed" }] });
    expect(log).toEqual([]);
  });
});

describe("the health gate", () => {
  test("delays the next stage until a workload has recovered", async () => {
    const { cluster, run, applying } = setUp();
    cluster.setHealthy("api", true);
    cluster.clock.after(9 * MINUTE, () => cluster.setHealthy("api", true));
    let nextStarted;
    await run({
      first: applying(() => cluster.setHealthy("api", false)),
      next: applying(() => (nextStarted = cluster.clock.now())),
    });
    expect(nextStarted).toBeGreaterThanOrEqual(9 * MINUTE);
  });

  test("fails after 10 minutes, and no later stage runs", async () => {
    const { cluster, log, create, run, applying } = setUp();
    await expect(run({ first: applying(() => cluster.setHealthy("api", false)), create })).rejects.toMatchObject({
      message: expect.stringContaining("Deployment/default/api: 0 of 1 pods are ready"),
      fix: expect.stringContaining("`the-command`"),
    });
    expect([cluster.clock.now(), log]).toEqual([10 * MINUTE, []]);
  });

  test("ignores a workload that was unhealthy before the run, until it has recovered once", async () => {
    const { cluster, run, applying } = setUp();
    cluster.setHealthy("api", false);
    const stages = Object.fromEntries(
      [false, true, false].map((healthy, index) => [`s${index}`, applying(() => cluster.setHealthy("api", healthy))]),
    );
    await expect(run(stages)).rejects.toThrow("Deployment/default/api");
    expect(cluster.events.filter(({ type }) => type === "stage-finished").map(({ stage }) => stage)).toEqual([
      "s0",
      "s1",
    ]);
  });

  test("keeps the first stage's baseline", async () => {
    const { cluster, run, applying } = setUp();
    cluster.context.emit = ({ type }) => type === "stage-finished" && cluster.setHealthy("api", false);
    const idle = applying(() => {});
    await expect(run({ first: idle, second: idle })).rejects.toThrow("Deployment/default/api");
  });
});

describe("deadlines and resuming", () => {
  test("nodes that never join fail the stage after 15 minutes, with no node cordoned", async () => {
    const { cluster, log, remove, run } = setUp();
    await expect(run({ remove })).rejects.toThrow("the nodes of pool new: 0 of 1 are ready");
    expect([cluster.clock.now(), log]).toEqual([15 * MINUTE, ["before"]]);
  });

  test("a blocked eviction fails the stage after 15 minutes, and the next run resumes it", async () => {
    const { cluster, log, remove, run } = setUp();
    cluster.addNode("new1", { pool: "new" });
    cluster.blocked.add("web");
    await expect(run({ remove })).rejects.toThrow("PodDisruptionBudget");
    expect([cluster.clock.now(), log.at(-1)]).toEqual([15 * MINUTE, "cordon old2"]);
    cluster.blocked.clear();
    await run({ remove });
    expect([log.at(-1), cluster.nodesOfPods()]).toEqual(["delete pool", ["new1", "new1"]]);
  });

  test("a reverted change uncordons the old nodes before it drains the new ones", async () => {
    const { cluster, log, remove, run, applying } = setUp();
    cluster.addNode("new1", { pool: "new" });
    cluster.addWorkload("db", ["old2"]);
    cluster.blocked.add("db");
    await expect(run({ remove })).rejects.toThrow("PodDisruptionBudget");
    expect(cluster.nodesOfPods()).toContain("new1");
    log.length = 0;
    const onto = [{ selector: "pool=old", uncordon: true, ready: [{ pool: "old", selector: "pool=old", count: 2 }] }];
    const nodes = { pool: "new", instances: async () => ["i-new1"] };
    await run({ revert: { drainFirst: { onto, nodes }, ...applying(() => {}) } });
    expect(log.slice(0, 3)).toEqual(["uncordon old1", "uncordon old2", "cordon new1"]);
    expect(cluster.nodesOfPods()).not.toContain("new1");
  });

  test("an interrupt during the drain stops the stage before its apply", async () => {
    const { cluster, log, remove, run } = setUp();
    cluster.addNode("new1", { pool: "new" });
    cluster.clock.after(500, () => cluster.abort());
    await expect(run({ remove })).rejects.toThrow("aborted");
    expect(log.at(-1)).toBe("evict web from old1");
  });

  test("a pool with instances but no matching node is not deleted", async () => {
    const { cluster, log, remove, run } = setUp();
    cluster.addNode("new1", { pool: "new" });
    for (const name of ["old1", "old2"]) cluster.update("Node", name, { metadata: { labels: { pool: null } } });
    await expect(run({ remove })).rejects.toThrow("no node matches pool=old");
    expect(log).not.toContain("delete pool");
  });
});
