import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { errorsOf, Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const PATIENT = { timeout: 10 * 60_000, interval: 1000 };
const box = new Platform(example("1-alb-shop.yaml"));

const namesOf = async (selector) => (await box.nodes(selector)).map(({ metadata }) => metadata.name).sort();
const cordoned = async () => (await box.nodes()).filter(({ spec }) => spec.unschedulable);
const karpenters = () => namesOf("karpenter.sh/nodepool");
const allDrifted = () => box.kubectl("wait nodeclaims --all --for=condition=Drifted --timeout=300s");

async function ownGroup() {
  const { AutoScalingGroups } = await box.toolJson("aws autoscaling describe-auto-scaling-groups");
  return AutoScalingGroups.find(({ AutoScalingGroupName }) => AutoScalingGroupName.includes("own"));
}

beforeAll(async () => {
  box.set({
    kubernetes: "1.33",
    tags: { team: "old" },
    "eks.karpenter": {},
    "eks.addons": { "aws-ebs-csi-driver": true },
    "eks.pools.general.size": { min: 3, max: 4 },
    "eks.pools.own": { managed: false, size: 3, taints: [{ key: "own", effect: "NoSchedule" }] },
    "apps.api.pool": "own",
    "apps.api.replicas": 3,
    // Too large for the pools, so that it runs on Karpenter's nodes.
    "apps.web.resources": { cpu: "3", memory: "128Mi" },
  });
  await box.run("up --yes");
}, 30 * 60_000);
afterAll(() => box.stop());

test("a smaller pool, managed or not, loses only drained nodes", async () => {
  box.set({ "eks.pools.general.size": { min: 2, max: 2 }, "eks.pools.own.size": 2 });
  const failures = await box.failuresDuring(async () => {
    const { stderr } = await box.run("up --yes");
    expect(stderr).toMatch(/Drain general.*Drain own/s);
  });
  expect([failures, await box.size((await box.groups())[0]), (await ownGroup()).DesiredCapacity]).toEqual([[], 2, 2]);
  await vi.waitFor(async () => expect(await namesOf("slipway.dev/pool")).toHaveLength(4), PATIENT);
  expect(await cordoned()).toEqual([]);
});

test("the plan names a pod without a controller, and refuses to leave its volume's zone", async () => {
  const metadata = { name: "data" };
  const request = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await box.kubectl("apply -f -", { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: request });
  const spec = {
    nodeSelector: { "slipway.dev/pool": "general", "topology.kubernetes.io/zone": "us-east-1b" },
    containers: [{ name: "main", image: "db" }],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
  };
  await box.kubectl("apply -f -", { apiVersion: "v1", kind: "Pod", metadata, spec });
  await box.kubectl("wait pod/data --for=condition=Ready --timeout=300s");
  box.set({ "eks.pools.general.zones": ["us-east-1a"] });
  const plan = await box.plan();
  box.set({ "eks.pools.general.zones": undefined });
  await box.kubectl("delete pod/data pvc/data");
  expect(errorsOf(plan)).toMatchObject([{ rule: "volume-zone", resource: "PersistentVolumeClaim/default/data" }]);
  expect(plan.findings).toContainEqual(
    expect.objectContaining({ rule: "pod-no-controller", resource: "Pod/default/data" }),
  );
});

test("new tags replace each pool's nodes, and Karpenter's, only in its own stage", async () => {
  const before = await namesOf();
  box.set({ tags: { team: "new" } });
  const plan = await box.plan();
  await box.run("up --yes --until infrastructure");
  expect(plan.stages.slice(0, 4)).toEqual(["infrastructure", "pool-general", "pool-own", "karpenter-1.33"]);
  expect(before).toEqual(expect.arrayContaining(await namesOf()));
  expect(await box.failuresDuring(() => box.run("up --yes"))).toEqual([]);
  await vi.waitFor(async () => expect((await namesOf()).filter((name) => before.includes(name))).toEqual([]), PATIENT);
  expect((await box.plan()).changes).toEqual([]);
});

test("Karpenter keeps its drifted nodes until its stage, also if its NodePool had no budget", async () => {
  await box.kubectl(`patch nodepool/default --type=merge --patch={"spec":{"disruption":{"budgets":null}}}`);
  const before = await karpenters();
  box.set({ kubernetes: "1.34" });
  await box.run("up --yes --until control-plane-1.34");
  await allDrifted();
  await box.run("up --yes --until infrastructure");
  expect(await karpenters()).toEqual(before);
});

test("up waits for an update that EKS is still making, and an instance in Standby does not block down", async () => {
  const [group] = await box.groups();
  await box.eks(`update-nodegroup-version --nodegroup-name ${group}`);
  expect((await box.run("up --yes --until infrastructure")).stderr).toMatch(/Wait for EKS.*Plan infrastructure/s);
  const { AutoScalingGroupName, Instances } = await ownGroup();
  const standby = `--auto-scaling-group-name ${AutoScalingGroupName} --instance-ids ${Instances[0].InstanceId}`;
  succeeded(await box.tool(`aws autoscaling enter-standby ${standby} --no-should-decrement-desired-capacity`));
  await box.run("down --yes");
  expect(await ownGroup()).toBeUndefined();
});
