import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { example } from "../support/folder.ts";
import { errorsOf, Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";
import { awsOf } from "../support/vpc.ts";

sequence();

const box = new Platform(example("1-alb-shop.yaml"));
let cloud;

async function elb(action, input = {}) {
  const { client, sdk } = await cloud.aws.elbv2();
  return client.send(new sdk[`${action}Command`](input));
}

const balancers = async () => (await elb("DescribeLoadBalancers")).LoadBalancers;
const zonesOf = async () =>
  (await balancers()).map(({ AvailabilityZones }) =>
    AvailabilityZones.map(({ ZoneName }) => ZoneName.at(-1))
      .sort()
      .join(""),
  );

async function unusedTargets() {
  const { TargetGroups } = await elb("DescribeTargetGroups");
  const answers = await Promise.all(
    TargetGroups.map(({ TargetGroupArn }) => elb("DescribeTargetHealth", { TargetGroupArn })),
  );
  return answers
    .flatMap(({ TargetHealthDescriptions }) => TargetHealthDescriptions.map(({ TargetHealth }) => TargetHealth))
    .filter(({ State }) => State === "unused");
}

beforeAll(async () => {
  box.set({
    "eks.pools.general.size": 3,
    "eks.pools.general.disk": { iops: 4000, throughput: 250 },
    "eks.addons.coredns.configuration": { replicaCount: 3 },
    "apps.web.replicas": 3,
    "apps.web.expose": { scheme: "internal" },
  });
  await box.run("up --yes");
  cloud = await awsOf(box);
  box.urls = (await box.json("status")).endpoints
    .filter(({ kind }) => kind === "alb")
    .flatMap(({ url }) => [`${url}/`, `${url}/api`]);
});
afterAll(async () => {
  cloud?.aws.close();
  await box.stop();
});

test("EKS refuses a reserved range, and a type that a zone does not offer; plan refuses that type first", async () => {
  const resourcesVpcConfig = { publicAccessCidrs: ["100.64.0.1/32"] };
  await expect(cloud.eks("UpdateClusterConfig", { name: "shop", resourcesVpcConfig })).rejects.toThrow(/not allowed/);
  const [nodegroupName] = await box.groups();
  const { nodeRole } = (await cloud.eks("DescribeNodegroup", { clusterName: "shop", nodegroupName })).nodegroup;
  const { vpcId: VpcId } = (await cloud.eks("DescribeCluster", { name: "shop" })).cluster.resourcesVpcConfig;
  const { SubnetId } = (
    await cloud.ec2("CreateSubnet", { VpcId, AvailabilityZone: "us-east-1d", CidrBlock: "10.0.240.0/24" })
  ).Subnet;
  const group = {
    clusterName: "shop",
    nodegroupName: "other",
    nodeRole,
    subnets: [SubnetId],
    instanceTypes: ["inf2.xlarge"],
  };
  await expect(cloud.eks("CreateNodegroup", group)).rejects.toThrow(
    /not supported in your requested Availability Zone/,
  );
  await cloud.ec2("DeleteSubnet", { SubnetId });

  box.set({ "eks.pools.neuron": { instanceTypes: ["inf2.xlarge"], zones: ["us-east-1d"] }, "eks.network.zones": 3 });
  expect((await box.attempt("plan")).all).toMatch(/error +instance-type-unavailable/);
  box.set({ "eks.pools.neuron": undefined, "eks.network.zones": undefined });
});

test("a zone is added with no request dropped, and an add-on's configuration is taken out", async () => {
  expect(await zonesOf()).toEqual(["ab", "ab"]);
  box.set({ "eks.network.zones": 3, "eks.addons": undefined });
  const plan = await box.plan();
  expect(errorsOf(plan)).toEqual([]);
  expect(plan.stages.slice(0, 3)).toEqual(["infrastructure", "add-load-balancer-zones", "new-pool-general"]);
  expect(await box.failuresDuring(() => box.run("up --yes"))).toEqual([]);
  expect(await zonesOf()).toEqual(["abc", "abc"]);
  expect((await box.toolJson("kubectl get deployment coredns -n kube-system -o json")).spec.replicas).toBe(2);
});

test("targets in a zone that a load balancer lacks are unused, until up enables it", async () => {
  for (const { LoadBalancerArn, AvailabilityZones } of await balancers()) {
    const Subnets = AvailabilityZones.filter(({ ZoneName }) => !ZoneName.endsWith("c")).map(({ SubnetId }) => SubnetId);
    await elb("SetSubnets", { LoadBalancerArn, Subnets });
  }
  const unused = { State: "unused", Reason: "Target.NotInUse", Description: expect.stringContaining("not enabled") };
  await vi.waitFor(async () => expect(await unusedTargets()).toContainEqual(unused), {
    timeout: 60_000,
    interval: 1000,
  });
  expect((await box.run("up --yes")).stdout).toContain("Stage 1 of 1: add-load-balancer-zones");
  await vi.waitFor(async () => expect(await unusedTargets()).toEqual([]), { timeout: 60_000, interval: 1000 });
});

test("the zone is removed again, and then a disk goes back to gp3's own speed", async () => {
  box.set({ "eks.network.zones": 2 });
  expect(await box.failuresDuring(() => box.run("up --yes"))).toEqual([]);
  expect(await zonesOf()).toEqual(["ab", "ab"]);
  expect((await box.plan()).changes).toEqual([]);
  box.set({ "eks.pools.general.disk": undefined });
  expect((await box.plan()).changes.flatMap(({ details = [] }) => details).join("\n")).toMatch(/iops: 4000 -> 3000/);
});
