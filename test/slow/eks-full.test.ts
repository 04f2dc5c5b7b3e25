import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, Folder, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { awsOf } from "../support/vpc.ts";

sequence();

/** No pool has a node with five vCPUs. */
const LARGE_POD = `
apiVersion: v1
kind: Pod
metadata: {name: large, namespace: default}
spec:
  containers: [{name: main, image: example/large, resources: {requests: {cpu: 5}}}]
`;

describe("a production cluster", () => {
  const box = new Sandbox(example("2-eks-full.yaml"));
  let cloud;
  let before;

  /** The variables of a shell that has assumed one of the spec's roles. */
  const signedInAs = async (RoleArn) => {
    const { Credentials } = await cloud.sts("AssumeRole", { RoleArn, RoleSessionName: "test" });
    const { AccessKeyId, SecretAccessKey, SessionToken } = Credentials;
    return { AWS_ACCESS_KEY_ID: AccessKeyId, AWS_SECRET_ACCESS_KEY: SecretAccessKey, AWS_SESSION_TOKEN: SessionToken };
  };

  beforeAll(async () => {
    await box.start();
    cloud = await awsOf(box);
    before = await box.inventory();
  });

  afterAll(async () => {
    cloud?.aws.close();
    await box.stop();
  });

  test("is created with its three kinds of pool, and says what it costs", async () => {
    const { stdout } = await box.run("up --yes");
    expect(stdout).toMatch(/Cost: \$[\d,.]+ a month/);
    expect(stdout).toContain("ap-southeast-1 has its own");
    const { healthy, endpoints, outputs } = await box.json("status");
    expect(healthy).toBe(true);
    expect(Object.keys(outputs.launch_templates)).toEqual(["batch", "edge", "general"]);
    expect(outputs.oidc_provider_arn).toContain(":oidc-provider/");
    const { url } = endpoints.find(({ name }) => name === "back-office");
    expect((await get(url, { host: "reports.internal.example.com" })).json.workload).toBe("reports");
    const { items } = await box.toolJson("kubectl get nodes -l slipway.dev/pool -o json");
    const nodes = items.map(
      ({ metadata: { labels }, spec }) =>
        `${labels["slipway.dev/pool"]} ${labels["kubernetes.io/arch"]} ${spec.taints?.[0]?.key ?? "-"}`,
    );
    expect(nodes.sort()).toEqual([
      ...Array(2).fill("batch amd64 -"),
      "edge arm64 edge",
      ...Array(3).fill("general amd64 -"),
    ]);
  });

  test("the platform's tags reach the instances", async () => {
    const { Reservations } = await cloud.ec2("DescribeInstances", {
      Filters: [{ Name: "tag:cost-center", Values: ["4410"] }],
    });
    expect(Reservations.flatMap(({ Instances }) => Instances).length).toBeGreaterThanOrEqual(6);
  });

  test("an app runs under its identity, and gp3 is the default storage class", async () => {
    const { items } = await box.toolJson("kubectl -n loja get pods -l slipway.dev/workload=reports -o json");
    const { outputs } = await box.json("status");
    expect(items[0].spec.serviceAccountName).toBe("reports");
    expect(items[0].spec.containers[0].env).toContainEqual({
      name: "AWS_ROLE_ARN",
      value: outputs.identity_role_arns["loja/reports"],
    });
    expect(succeeded(await box.tool("kubectl get storageclass")).stdout).toMatch(/gp3 \(default\) +ebs\.csi\.aws\.com/);
  });

  test("a principal with edit on one namespace is refused in another", async () => {
    const env = await signedInAs("arn:aws:iam::111122223333:role/shop-team");
    succeeded(await box.tool("aws eks update-kubeconfig --name prod --kubeconfig team"));
    const create = (namespace) =>
      box.tool(`kubectl --kubeconfig team -n ${namespace} create configmap mine --dry-run=server`, { env });
    succeeded(await create("loja"));
    expect((await create("kube-system")).stderr).toContain("forbidden");
  });

  test("a second checkout, under another principal, plans empty", async () => {
    const { Account: account } = await cloud.sts("GetCallerIdentity");
    const trust = {
      Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: `arn:aws:iam::${account}:root` } }],
    };
    const { Role } = await cloud.iam("CreateRole", {
      RoleName: "colleague",
      AssumeRolePolicyDocument: JSON.stringify({ Version: "2012-10-17", ...trust }),
    });
    const policy = { RoleName: "colleague", PolicyArn: "arn:aws:iam::aws:policy/AdministratorAccess" };
    await cloud.iam("AttachRolePolicy", policy);
    const entry = { clusterName: "prod", principalArn: Role.Arn };
    await cloud.eks("CreateAccessEntry", entry);
    const policyArn = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy";
    await cloud.eks("AssociateAccessPolicy", { ...entry, policyArn, accessScope: { type: "cluster" } });
    const checkout = new Folder(example("2-eks-full.yaml"));
    const plan = await checkout.slipway("plan --json", {
      env: { ...(await box.variables()), ...(await signedInAs(Role.Arn)) },
    });
    checkout.remove();
    await cloud.iam("DetachRolePolicy", policy);
    await cloud.iam("DeleteRole", { RoleName: "colleague" });
    expect(JSON.parse(succeeded(plan).stdout)).toMatchObject({ changes: [], cost: { deltaUsd: 0 } });
  });

  test("a pod that fits nowhere gets a node from Karpenter", async () => {
    succeeded(await box.tool("kubectl apply -f -", { input: LARGE_POD }));
    succeeded(await box.tool("kubectl wait pod/large --for=condition=Ready --timeout=180s"));
    const { items } = await box.toolJson("kubectl get nodes -l karpenter.sh/nodepool=default -o json");
    expect(items.map(({ metadata }) => metadata.labels["karpenter.sh/capacity-type"])).toEqual(["spot"]);
  });

  test("down leaves only the state's bucket", async () => {
    await box.run("down --yes");
    expect(await box.inventory()).toEqual({ ...before, "s3:bucket": ["example-platform-state"] });
  });
});
