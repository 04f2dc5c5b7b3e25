import { afterAll, beforeAll, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { awsOf } from "../support/vpc.ts";

sequence();

const box = new Sandbox(example("1-alb-shop.yaml"));
let cloud;

async function group() {
  const { nodegroups } = await cloud.eks("ListNodegroups", { clusterName: "shop" });
  const key = { clusterName: "shop", nodegroupName: nodegroups[0] };
  return { key, ...(await cloud.eks("DescribeNodegroup", key)).nodegroup };
}

beforeAll(async () => {
  box.set({
    apps: undefined,
    "eks.karpenter": {},
    "eks.pools.general": { ami: "recommended", size: { min: 2, desired: 2, max: 5 } },
  });
  await box.start();
  cloud = await awsOf(box);
  await box.run("up --yes");
});

afterAll(async () => {
  cloud?.aws.close();
  await box.stop();
});

test("neither an autoscaler's size nor a new image is a change, until it is asked for", async () => {
  await cloud.eks("UpdateNodegroupConfig", { ...(await group()).key, scalingConfig: { desiredSize: 4 } });
  succeeded(await box.slipway("sandbox fault new-images"));
  expect((await box.json("plan")).changes).toEqual([]);
  const { changes } = await box.json("plan --refresh-images");
  expect(changes.map(({ address }) => address)).toContainEqual(expect.stringMatching(/^aws_launch_template\.general/));
});

test("an edited size applies, a key can be added, and Karpenter's nodes are terminated before its role is deleted", async () => {
  const requests = { resources: { requests: { cpu: 5 } } };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "large" },
    spec: { containers: [{ name: "main", image: "large", ...requests }] },
  };
  succeeded(await box.tool("kubectl apply -f -", { input: JSON.stringify(pod) }));
  succeeded(await box.tool("kubectl wait pod/large --for=condition=Ready --timeout=180s"));
  box.set({ "eks.karpenter": undefined, "eks.kmsKey": "create", "eks.pools.general.size.desired": 3 });
  expect((await box.run("up --yes")).stdout).toContain("retire-karpenter");
  expect((await group()).scalingConfig.desiredSize).toBe(3);
  const Filters = [
    { Name: "tag-key", Values: ["karpenter.sh/nodepool"] },
    { Name: "instance-state-name", Values: ["running"] },
  ];
  expect((await cloud.ec2("DescribeInstances", { Filters })).Reservations).toEqual([]);
  expect((await cloud.eks("DescribeCluster", { name: "shop" })).cluster.encryptionConfig).toHaveLength(1);
  expect((await box.json("plan")).changes).toEqual([]);
});
