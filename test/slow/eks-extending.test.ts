import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { errorsOf, Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const OWN_TERRAFORM = `
import {
  to = aws_ssm_parameter.motd
  id = "motd"
}

resource "aws_ssm_parameter" "motd" {
  name  = "motd"
  type  = "String"
  value = "hello"
}
`;

describe("the shop with its own Terraform, an impatient autoscaler and small subnets", () => {
  const box = new Platform(example("1-alb-shop.yaml"));
  let before;

  beforeAll(async () => {
    box.write("extra/main.tf", OWN_TERRAFORM);
    box.set({
      "eks.terraform": "./extra",
      "eks.network": { cidr: "10.0.0.0/22" },
      "eks.autoscaler": { values: { extraArgs: { "scale-down-unneeded-time": "30s" } } },
      "eks.karpenter": { install: false },
      // Each of these pods needs a node of its own.
      "apps.ballast": { image: "example/ballast:1", port: 80, replicas: 3, resources: { cpu: "1", memory: "64Mi" } },
    });
    await box.start();
    before = await box.inventory();
    succeeded(await box.tool("aws ssm put-parameter --name motd --type String --value hello"));
  });
  afterAll(() => box.stop());

  test("a certificate that ACM lacks is found before anything is built", async () => {
    box.set({ "eks.terraform": undefined, "apps.web.routes": [{ host: "shop.example.com", tls: "auto" }] });
    const plan = await box.plan();
    box.set({ "eks.terraform": "./extra", "apps.web.routes": [{ path: "/" }] });
    expect(errorsOf(plan)).toMatchObject([{ rule: "certificate-missing" }]);
  });

  test("an import block takes a resource over, and `install: false` creates a chart's role but no release", async () => {
    const { changes } = await box.plan();
    expect(changes.find(({ address }) => address === "aws_ssm_parameter.motd").action).toBe("update");
    expect((await box.run("up --yes")).stderr).toContain("NodePool/default was not applied");
    const releases = (await box.toolJson("helm list --all-namespaces -o json")).map(({ name }) => name);
    expect(releases.sort()).toEqual(["aws-load-balancer-controller", "cluster-autoscaler"]);
    const { associations } = await box.eks("list-pod-identity-associations");
    expect(associations.map(({ serviceAccount }) => serviceAccount)).toContain("karpenter");
  });

  test("the user's own Karpenter gets the NodePool, and then the plan is empty", async () => {
    const chart = `karpenter karpenter --repo ${(await box.variables()).SLIPWAY_CHART_MIRROR} --namespace kube-system`;
    // With no replica it launches no node, which leaves the pool to the autoscaler.
    succeeded(await box.tool(`helm install ${chart} --set replicas=0,settings.clusterName=shop`));
    await box.run("up --yes");
    await box.kubectl("get nodepool default");
    expect((await box.plan()).changes).toEqual([]);
  });

  test("that Karpenter is not slipway's to delete", async () => {
    box.set({ "eks.karpenter": undefined });
    const addresses = (await box.plan()).changes.map(({ address }) => address);
    box.set({ "eks.karpenter": { install: false } });
    expect(addresses).toContain("NodePool/default");
    expect(addresses).not.toContain("Deployment/kube-system/karpenter");
  });

  test("a patch that forces a new pool keeps the autoscaler's size, and drops no request", async () => {
    const [old] = await box.groups();
    expect(await box.size(old)).toBe(3);
    box.set({ patches: { "aws_eks_node_group.general*": { capacity_type: "SPOT" } } });
    const failures = await box.failuresDuring(async () => {
      await box.run("up --yes --until new-pool-general");
      // Long enough for the autoscaler to take away the new nodes, which stand empty.
      await new Promise((resolve) => setTimeout(resolve, 45_000));
      expect(await Promise.all((await box.groups()).map((group) => box.size(group)))).toEqual([3, 3]);
      await box.run("up --yes");
    });
    const [successor, ...others] = await box.groups();
    expect([failures, successor === old, others, await box.size(successor)]).toEqual([[], false, [], 3]);
    expect(await box.nodes("slipway.dev/held")).toEqual([]);
  });

  test("a replacement is refused while the subnets lack room for the new nodes", async () => {
    const { subnets } = (await box.eks(`describe-nodegroup --nodegroup-name ${(await box.groups())[0]}`)).nodegroup;
    const { Subnets } = await box.toolJson(`aws ec2 describe-subnets --subnet-ids ${subnets.join(" ")}`);
    const fillers = [];
    for (const { SubnetId, AvailableIpAddressCount } of Subnets) {
      const fill = `--subnet-id ${SubnetId} --secondary-private-ip-address-count ${AvailableIpAddressCount - 3}`;
      fillers.push(
        (await box.toolJson(`aws ec2 create-network-interface ${fill}`)).NetworkInterface.NetworkInterfaceId,
      );
    }
    box.set({ "eks.pools.general.instanceTypes": ["t3.large"] });
    const plan = await box.plan();
    box.set({ "eks.pools.general.instanceTypes": ["t3.medium"] });
    for (const id of fillers)
      succeeded(await box.tool(`aws ec2 delete-network-interface --network-interface-id ${id}`));
    expect(errorsOf(plan)).toMatchObject([{ rule: "subnet-capacity", message: expect.stringContaining("have 4") }]);
  });

  test("down leaves nothing, not even what was imported", async () => {
    await box.run("down --yes");
    expect(await box.inventory()).toEqual(before);
    expect((await box.tool("aws ssm get-parameter --name motd")).stderr).toContain("ParameterNotFound");
  });
});
