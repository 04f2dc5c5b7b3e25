import { expect, test } from "vitest";
import { classify, isDeletedBeforeDestroy } from "../../../src/operations/targets/eks/removal/orphans.ts";

const owner = { cluster: "shop", vpcId: "vpc-1", clusterDeleted: false };
const OWNED = { "kubernetes.io/cluster/shop": "owned" };
const CONTROLLERS = { "elbv2.k8s.aws/cluster": "shop" };
const CNIS = { "cluster.k8s.amazonaws.com/name": "shop" };

test.each([
  ["the controller's load balancer", "orphans", { kind: "load balancer", tags: CONTROLLERS }],
  ["the controller's security group", "orphans", { kind: "security group", tags: CONTROLLERS }],
  ["Kubernetes' own classic load balancer", "orphans", { kind: "classic load balancer", tags: OWNED }],
  ["its security group", "orphans", { kind: "security group", name: "k8s-elb-a1", tags: OWNED }],
  ["a leaked interface", "orphans", { kind: "network interface", state: "available", tags: CNIS }],
  ["Karpenter's instance", "orphans", { kind: "instance", tags: { ...OWNED, "karpenter.sh/nodepool": "default" } }],
  ["a claim's volume", "volumes", { kind: "volume", tags: { ...OWNED, CSIVolumeName: "pvc-1" } }],
  [
    "our own subnet",
    "declared",
    { kind: "subnet", tags: { "slipway.dev/platform": "shop", "slipway.dev/address": "a.b" } },
  ],
  [
    "a cluster whose name begins the same",
    undefined,
    { kind: "load balancer", tags: { "elbv2.k8s.aws/cluster": "shop-2" } },
  ],
  [
    "the same by the other tag",
    undefined,
    { kind: "load balancer", tags: { "kubernetes.io/cluster/shop-2": "owned" } },
  ],
  ["a namesake in another VPC", undefined, { kind: "load balancer", vpcId: "vpc-2", tags: CONTROLLERS }],
  [
    "what is only shared with us",
    undefined,
    { kind: "load balancer", tags: { "kubernetes.io/cluster/shop": "shared" } },
  ],
  ["a user's group with the cluster's tag", undefined, { kind: "security group", name: "db", tags: OWNED }],
  ["an interface in use", undefined, { kind: "network interface", state: "in-use", tags: CNIS }],
  ["a node group's instance", undefined, { kind: "instance", tags: OWNED }],
  ["a node's own disk", undefined, { kind: "volume", tags: OWNED }],
])("%s counts as %s", (_name, expected, resource) => {
  expect(classify({ id: "x", vpcId: "vpc-1", ...resource }, owner)).toBe(expected);
});

test("EKS's own security group is an orphan only once the cluster is gone", () => {
  const group = { kind: "security group", id: "x", vpcId: "vpc-1", tags: { ...OWNED, "aws:eks:cluster-name": "shop" } };
  expect(classify(group, owner)).toBeUndefined();
  expect(classify(group, { ...owner, clusterDeleted: true })).toBe("orphans");
});

test("the destroy does not wait for what Karpenter would replace, or for what its nodes use", () => {
  const kinds = ["load balancer", "target group", "instance", "launch template", "security group"];
  expect(kinds.filter((kind) => isDeletedBeforeDestroy({ kind }))).toEqual(["load balancer", "target group"]);
});
