import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../src/drivers/wait.ts";
import { PLATFORM_LABEL } from "../../../src/kubernetes/labels.ts";
import { blockDrift, rollKarpenter } from "../../../src/operations/targets/eks/stages/karpenter.ts";
import { rollSelfManaged } from "../../../src/operations/targets/eks/stages/self-managed.ts";
import { shrinkPool } from "../../../src/operations/targets/eks/stages/shrink.ts";
import { FakeCluster } from "./fake-cluster.ts";

const POOL = { pool: "general", selector: "pool=general" };
const LABELS = { pool: "general" };

const actions = ({ log }) => log.filter((line) => !line.startsWith("deregister"));

/** An Auto Scaling group whose instances are one launch template version behind. */
class FakeGroup {
  templateVersion = "2";
  newNodesJoin = true;
  #launched = 0;

  constructor(cluster, names) {
    this.cluster = cluster;
    this.desiredCapacity = names.length;
    this.instances = names.map((name) => ({ id: `i-${name}`, state: "InService", templateVersion: "1" }));
    for (const name of names) cluster.addNode(name, LABELS);
  }

  async describe() {
    const { desiredCapacity, templateVersion, instances } = this;
    return structuredClone({ desiredCapacity, templateVersion, instances });
  }

  async enterStandby(ids) {
    this.cluster.log.push(`standby ${ids.join(" ")}`);
    for (const instance of this.instances) if (ids.includes(instance.id)) instance.state = "Standby";
    this.scaleOut();
  }

  async terminate(id, { decrement }) {
    this.cluster.log.push(`terminate ${id}`);
    this.instances = this.instances.filter((instance) => instance.id !== id);
    // The Node object outlives its instance.
    this.cluster.clock.after(5 * MINUTE, () => this.cluster.remove("Node", id.slice(2)));
    if (decrement) this.desiredCapacity--;
    this.scaleOut();
  }

  scaleOut() {
    while (this.instances.filter(({ state }) => state !== "Standby").length < this.desiredCapacity) {
      const name = `new${++this.#launched}`;
      this.instances.push({ id: `i-${name}`, state: "InService", templateVersion: this.templateVersion });
      if (this.newNodesJoin) this.cluster.launch(name, LABELS);
    }
  }
}

function setUp(nodes, podNodes = nodes) {
  const cluster = new FakeCluster();
  const group = new FakeGroup(cluster, nodes);
  cluster.addWorkload("web", podNodes);
  return {
    cluster,
    group,
    roll: (maxUnavailable = { count: 1 }) =>
      rollSelfManaged(cluster.context, cluster.connection, group, POOL, maxUnavailable),
    shrink: (size) => shrinkPool(cluster.context, cluster.connection, group, POOL, size),
  };
}

describe("a self-managed roll", () => {
  test("waits for each replacement, then drains and terminates the old instance", async () => {
    const { cluster, group, roll } = setUp(["a", "b"]);
    await roll();
    expect(actions(cluster)).toEqual([
      ...["standby i-a", "join new1", "cordon a", "cordon b", "evict web from a", "terminate i-a"],
      ...["standby i-b", "join new2", "evict web from b", "terminate i-b"],
    ]);
    expect([group.desiredCapacity, cluster.nodesOfPods()]).toEqual([2, ["new1", "new2"]]);
  });

  test.each([[{ count: 2 }], [{ percent: 70 }]])("takes batches of %o", async (maxUnavailable) => {
    const { cluster, roll } = setUp(["a", "b", "c"]);
    await roll(maxUnavailable);
    expect(cluster.log.filter((line) => line.startsWith("standby"))).toEqual(["standby i-a i-b", "standby i-c"]);
  });

  test("resumes with the instance that is already in Standby", async () => {
    const { cluster, group, roll } = setUp(["a", "b"]);
    await group.enterStandby(["i-b"]);
    await roll();
    expect(cluster.log.filter((line) => /^(standby|terminate)/.test(line))).toEqual([
      ...["standby i-b", "terminate i-b"],
      ...["standby i-a", "terminate i-a"],
    ]);
  });

  test("leaves the old nodes schedulable if the new ones never join, and resumes with a fixed template", async () => {
    const { cluster, group, roll } = setUp(["a"]);
    group.newNodesJoin = false;
    await expect(roll()).rejects.toThrow("0 of 1 are ready");
    expect([cluster.clock.now(), cluster.log]).toEqual([15 * MINUTE, ["standby i-a"]]);
    Object.assign(group, { templateVersion: "3", newNodesJoin: true });
    await roll();
    expect(actions(cluster).slice(1)).toEqual([
      ...["terminate i-new1", "join new2"],
      ...["cordon a", "evict web from a", "terminate i-a"],
    ]);
  });

  test("terminates no instance whose pod cannot be evicted", async () => {
    const { cluster, roll } = setUp(["a"]);
    cluster.blocked.add("web");
    await expect(roll()).rejects.toThrow("PodDisruptionBudget");
    expect(cluster.log).toEqual(["standby i-a", "join new1", "cordon a"]);
  });

  test("does nothing for a group that follows $Latest", async () => {
    const { cluster, group, roll } = setUp(["a"]);
    group.templateVersion = "$Latest";
    await roll();
    expect(cluster.log).toEqual([]);
  });
});

describe("a shrink", () => {
  test("drains the emptiest node, terminates that instance and lowers the desired capacity", async () => {
    const { cluster, group, shrink } = setUp(["a", "b", "c"], ["a", "a", "b", "c", "c"]);
    await shrink(2);
    expect(actions(cluster)).toEqual(["cordon b", "evict web from b", "terminate i-b"]);
    expect(group.desiredCapacity).toBe(2);
  });

  test("first removes an instance that never joined", async () => {
    const { cluster, shrink } = setUp(["a", "b", "c"], ["a", "b"]);
    cluster.remove("Node", "c");
    await shrink(2);
    expect(cluster.log).toEqual(["terminate i-c"]);
  });

  test("terminates nothing if the drain fails, and a later run uncordons the nodes that it keeps", async () => {
    const { cluster, shrink } = setUp(["a", "b", "c"]);
    cluster.blocked.add("web");
    await expect(shrink(1)).rejects.toThrow("PodDisruptionBudget");
    expect(cluster.log).toEqual(["cordon a", "cordon b"]);
    cluster.blocked.clear();
    await shrink(2);
    expect(actions(cluster).slice(2)).toEqual([
      ...["uncordon a", "uncordon b"],
      ...["cordon a", "evict web from a", "terminate i-a"],
    ]);
  });

  test("fails if an autoscaler grows the pool during the drain", async () => {
    const { cluster, group, shrink } = setUp(["a", "b"]);
    cluster.clock.after(1, () => {
      group.desiredCapacity++;
      group.scaleOut();
    });
    await expect(shrink(1)).rejects.toThrow("Pool general grew to 2 nodes");
  });
});

describe("a Karpenter roll", () => {
  const OWN = { "karpenter.sh/nodepool": "default" };
  const amis = (version) => ({ status: { amis: [{ name: `amazon-eks-node-al2023-x86_64-standard-${version}-v1` }] } });

  function setUpKarpenter(platform = "shop") {
    const cluster = new FakeCluster();
    const settings = [
      { kind: "NodePool", metadata: { name: "default", labels: { [PLATFORM_LABEL]: platform } }, spec: {} },
      { kind: "EC2NodeClass", metadata: { name: "default" }, spec: { amiSelectorTerms: [{ alias: "al2023@latest" }] } },
    ];
    for (const object of settings) cluster.add(object);
    cluster.update("EC2NodeClass", "default", { status: { conditions: [{ type: "Ready", status: "True" }] } });
    cluster.update("EC2NodeClass", "default", amis("1.33"));
    let launched = 0;
    cluster.onUnschedulable = () => cluster.launch(`new${++launched}`, OWN);
    const roll = () =>
      rollKarpenter(cluster.context, cluster.connection, { platform: "shop", kubernetes: "1.33", settings });
    return { cluster, roll };
  }

  test("deletes each old node before it drains the next, and waits until all are terminated", async () => {
    const { cluster, roll } = setUpKarpenter();
    for (const name of ["a", "b"]) cluster.addNode(name, OWN, "v1.32.0");
    cluster.addWorkload("web", ["a", "b"]);
    await roll();
    expect(actions(cluster)).toEqual([
      ...["apply NodePool", "apply EC2NodeClass", "cordon a", "cordon b"],
      ...["evict web from a", "join new1", "delete a", "evict web from b", "delete b"],
    ]);
    expect(cluster.list("Node").map(({ metadata }) => metadata.name)).toEqual(["new1"]);
  });

  test("replaces a node that is marked as drifted just after the update, and no other", async () => {
    const { cluster, roll } = setUpKarpenter();
    cluster.addNode("drifted", OWN);
    cluster.addNode("current", OWN);
    cluster.addNode("foreign", { "karpenter.sh/nodepool": "gpu" }, "v1.32.0");
    const status = { nodeName: "drifted", conditions: [{ type: "Drifted", status: "True" }] };
    cluster.clock.after(2000, () => cluster.add({ kind: "NodeClaim", metadata: { name: "one", labels: OWN }, status }));
    await roll();
    expect(actions(cluster).slice(2)).toEqual(["cordon drifted", "delete drifted"]);
  });

  test("drains nothing until Karpenter has an AMI for the new version, and resumes then", async () => {
    const { cluster, roll } = setUpKarpenter();
    cluster.addNode("a", OWN, "v1.32.0");
    cluster.update("EC2NodeClass", "default", amis("1.32"));
    await expect(roll()).rejects.toThrow("no AMI for Kubernetes 1.33");
    expect([cluster.clock.now(), cluster.log]).toEqual([15 * MINUTE, ["apply NodePool", "apply EC2NodeClass"]]);
    cluster.update("EC2NodeClass", "default", amis("1.33"));
    await roll();
    expect(cluster.log.at(-1)).toBe("delete a");
  });

  test("deletes no node whose pod cannot be evicted", async () => {
    const { cluster, roll } = setUpKarpenter();
    cluster.addNode("a", OWN, "v1.32.0");
    cluster.addWorkload("web", ["a"]);
    cluster.blocked.add("web");
    await expect(roll()).rejects.toThrow("PodDisruptionBudget");
    expect(cluster.log.at(-1)).toBe("cordon a");
  });

  test("adds the budget that blocks drift once", async () => {
    const { cluster } = setUpKarpenter();
    await blockDrift(cluster.client, "shop");
    await blockDrift(cluster.client, "shop");
    expect(cluster.find("NodePool", "default").spec.disruption.budgets).toEqual([{ nodes: "0", reasons: ["Drifted"] }]);
  });

  test("leaves another platform's NodePool alone", async () => {
    const { cluster, roll } = setUpKarpenter("other");
    cluster.addNode("a", OWN, "v1.32.0");
    await blockDrift(cluster.client, "shop");
    await roll();
    expect(cluster.log).toEqual([]);
  });
});
