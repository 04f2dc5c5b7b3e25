import { afterAll, beforeAll, expect, test } from "vitest";
import type { KubeClient } from "../../src/drivers/kubernetes/client.ts";
import { DEPLOYMENTS, EVENTS, NODES, PODS } from "../../src/drivers/kubernetes/kinds.ts";
import { NODE_CLAIMS, NODE_CLASSES, NODE_POOLS } from "../../src/sandbox/controllers/karpenter/kinds.ts";
import { Account, PATIENTLY } from "../support/account.ts";
import { succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const sandbox = new Sandbox();
const clusterName = "demo";
const PODS_SERVICE = { Service: "pods.eks.amazonaws.com" };
const big = { name: "big", namespace: "default" };
let account: Account;
let kube: KubeClient;
let ground: Awaited<ReturnType<Account["clusterPrerequisites"]>>;

const held = async (kind) => (await sandbox.inventory())[kind]?.length ?? 0;
const warnings = async () => (await kube.list(EVENTS)).map(({ message }) => message).join("\n");
const ownNodes = () => kube.list(NODES, { labelSelector: "karpenter.sh/nodepool" });
const readyReplicas = async () => (await kube.get(DEPLOYMENTS, big)).status.readyReplicas;

beforeAll(async () => {
  account = new Account(await sandbox.variables());
  ground = await account.clusterPrerequisites(clusterName, "1.34");
  kube = account.kube(await account.cluster({ ...ground.request, bootstrapSelfManagedAddons: true }));
  await account.eks("CreateAddon", { clusterName, addonName: "eks-pod-identity-agent" });
  const scalingConfig = { minSize: 1, maxSize: 1, desiredSize: 1 };
  await account.eks("CreateNodegroup", {
    clusterName,
    nodegroupName: "main",
    nodeRole: ground.nodeRole,
    subnets: ground.subnets,
    scalingConfig,
  });
});
afterAll(() => sandbox.stop());

test("a PVC gets a volume once the driver may create one, and the volume is deleted with the PVC", async () => {
  const podIdentityAssociations = [
    { serviceAccount: "ebs-csi-controller-sa", roleArn: await account.role("ebs", PODS_SERVICE) },
  ];
  await account.eks("CreateAddon", { clusterName, addonName: "aws-ebs-csi-driver", podIdentityAssociations });
  await kube.create({
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "ebs" },
    provisioner: "ebs.csi.aws.com",
  });
  const spec = {
    storageClassName: "ebs",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1500Mi" } },
  };
  const claim = await kube.create({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "data" },
    spec,
  });
  await expect.poll(warnings, PATIENTLY).toContain("not authorized to perform: ec2:");

  await account.iam("AttachRolePolicy", {
    RoleName: "ebs",
    PolicyArn: "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy",
  });
  await expect
    .poll(async () => (await kube.get(claim, claim.metadata)).status, PATIENTLY)
    .toMatchObject({ phase: "Bound", capacity: { storage: "2Gi" } });
  expect(await held("ec2:volume")).toBe(2);
  await kube.delete(claim, claim.metadata);
  await expect.poll(() => held("ec2:volume"), PATIENTLY).toBe(1);
});

test("Karpenter gives a pod that fits nowhere a node, within the pool's limit", async () => {
  const roleArn = await account.role("karpenter", PODS_SERVICE, "AdministratorAccess");
  await account.eks("CreatePodIdentityAssociation", {
    clusterName,
    namespace: "kube-system",
    serviceAccount: "karpenter",
    roleArn,
  });
  const chart = `karpenter karpenter --repo ${account.variables.SLIPWAY_CHART_MIRROR} --namespace kube-system`;
  succeeded(await sandbox.tool(`helm install ${chart} --set replicas=1,settings.clusterName=${clusterName}`));
  await kube.create({
    ...NODE_CLASSES,
    metadata: { name: "default" },
    spec: {
      role: "node",
      amiSelectorTerms: [{ alias: "al2023@v20251001" }],
      subnetSelectorTerms: ground.subnets.map((id) => ({ id })),
      securityGroupSelectorTerms: [{ tags: { "aws:eks:cluster-name": clusterName } }],
    },
  });
  const template = {
    spec: {
      nodeClassRef: { name: "default" },
      requirements: [{ key: "kubernetes.io/arch", operator: "In", values: ["arm64"] }],
    },
  };
  await kube.create({
    ...NODE_POOLS,
    metadata: { name: "default" },
    spec: { template, limits: { cpu: 4 }, disruption: { consolidateAfter: "3s" } },
  });
  const pod = {
    metadata: { labels: big },
    spec: { containers: [{ name: "c", image: "x", resources: { requests: { cpu: "3" } } }] },
  };
  await kube.create({
    ...DEPLOYMENTS,
    metadata: big,
    spec: { replicas: 2, selector: { matchLabels: big }, template: pod },
  });
  await expect.poll(readyReplicas, PATIENTLY).toBe(1);
  await expect.poll(warnings, PATIENTLY).toContain("within the nodepool's limits");
  expect((await ownNodes()).map(({ status }) => [status.capacity.cpu, status.nodeInfo.architecture])).toEqual([
    ["4", "arm64"],
  ]);
  await kube.patch(DEPLOYMENTS, big, { spec: { replicas: 1 } });
});

test("it replaces a node whose image is outdated, and one that is deleted", async () => {
  const versions = async () => (await ownNodes()).map(({ status }) => status.nodeInfo.kubeletVersion.split("-")[0]);
  // The replacement is launched first, and must fit within the limit.
  await kube.patch(NODE_POOLS, { name: "default" }, { spec: { limits: { cpu: 8 } } });
  await kube.patch(NODE_CLASSES, { name: "default" }, { spec: { amiSelectorTerms: [{ alias: "al2023@v20251103" }] } });
  await expect.poll(versions, PATIENTLY).toEqual(["v1.34.1"]);
  const [{ metadata }] = await ownNodes();
  await kube.delete(NODES, metadata);
  await expect.poll(() => kube.get(NODES, metadata), PATIENTLY).toBeUndefined();
  await expect.poll(readyReplicas, PATIENTLY).toBe(1);
  expect(await held("ec2:instance")).toBe(2);
});

test("without the controller its node is kept; with it, everything that it created is deleted", async () => {
  const controller = { namespace: "kube-system", name: "karpenter" };
  await kube.patch(DEPLOYMENTS, controller, { spec: { replicas: 0 } });
  await expect
    .poll(() => kube.list(PODS, { labelSelector: "app.kubernetes.io/name=karpenter" }), PATIENTLY)
    .toEqual([]);
  await kube.delete(NODE_POOLS, { name: "default" });
  await kube.delete(NODE_CLASSES, { name: "default" });
  await expect.poll(async () => (await kube.list(NODE_CLAIMS))[0].metadata.deletionTimestamp, PATIENTLY).toBeDefined();
  expect(await held("ec2:instance")).toBe(2);

  await kube.patch(DEPLOYMENTS, controller, { spec: { replicas: 1 } });
  await expect.poll(() => kube.list(NODE_CLASSES), PATIENTLY).toEqual([]);
  expect(await ownNodes()).toEqual([]);
  expect([await held("ec2:instance"), await held("ec2:launch-template"), await held("iam:instance-profile")]).toEqual([
    1, 1, 1,
  ]);
});
