import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually } from "../support/bare-eks.ts";
import { succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

/** A cluster as people write it without slipway. Subnets 0 and 1 are the control plane's, and 2 is the nodes'. */
const ROOT_MODULE = `
variable "creator_is_admin" { default = true }
variable "second_group" { default = false }

resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_internet_gateway" "main" { vpc_id = aws_vpc.main.id }
resource "aws_route" "out" {
  route_table_id         = aws_route_table.public.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}
resource "aws_route_table" "public" { vpc_id = aws_vpc.main.id }
resource "aws_subnet" "public" {
  count                   = 3
  vpc_id                  = aws_vpc.main.id
  cidr_block              = "10.0.\${count.index}.0/24"
  availability_zone       = count.index == 0 ? "us-east-1a" : "us-east-1b"
  map_public_ip_on_launch = count.index == 2
}
resource "aws_route_table_association" "public" {
  count          = 3
  subnet_id      = aws_subnet.public[count.index].id
  route_table_id = aws_route_table.public.id
}

resource "aws_iam_role" "main" {
  name = "by-hand"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = ["eks.amazonaws.com", "ec2.amazonaws.com"] } }]
  })
}
resource "aws_iam_role_policy_attachment" "main" {
  for_each   = toset(["AmazonEKSClusterPolicy", "AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"])
  role       = aws_iam_role.main.name
  policy_arn = "arn:aws:iam::aws:policy/\${each.key}"
}

resource "aws_eks_cluster" "main" {
  name     = "hand"
  version  = "1.31"
  role_arn = aws_iam_role.main.arn
  vpc_config { subnet_ids = [aws_subnet.public[0].id, aws_subnet.public[1].id] }
  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = var.creator_is_admin
  }
  depends_on = [aws_iam_role_policy_attachment.main, aws_route.out, aws_route_table_association.public]
}
resource "aws_eks_node_group" "main" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "main"
  node_role_arn   = aws_iam_role.main.arn
  subnet_ids      = [aws_subnet.public[2].id]
  scaling_config {
    min_size     = 1
    max_size     = 1
    desired_size = 1
  }
}
resource "aws_eks_node_group" "second" {
  count           = var.second_group ? 1 : 0
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "second"
  node_role_arn   = aws_iam_role.main.arn
  subnet_ids      = [aws_subnet.public[0].id]
  scaling_config {
    min_size     = 1
    max_size     = 1
    desired_size = 1
  }
}

output "node_subnet" { value = aws_subnet.public[2].id }
`;

const flowSchema = (version) => `
apiVersion: flowcontrol.apiserver.k8s.io/${version}
kind: FlowSchema
metadata: {name: old}
spec: {priorityLevelConfiguration: {name: catch-all}}
`;

const box = new Sandbox();
const run = async (command) => succeeded(await box.tool(command)).stdout;
const eks = (command) => box.tool(`aws eks ${command} --cluster-name hand`);

async function errorsOf(args) {
  const { stdout, all } = await box.tool(`slipway check --json ${args}`);
  if (!stdout) throw new Error(all);
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === "error");
  return errors.map(({ rule, resource }) => `${rule} ${resource}`);
}

/** Saves a plan as `next.tfplan` and `plan.json`. */
async function plan(variable) {
  await run(`tofu plan -out next.tfplan -var ${variable}`);
  box.write("plan.json", await run("tofu show -json next.tfplan"));
  return JSON.parse(box.read("plan.json"));
}

beforeAll(async () => {
  box.write("main.tf", ROOT_MODULE);
  await run("tofu init");
  await run("tofu apply -auto-approve");
});
afterAll(() => box.stop());

test("a create-time flag in access_config plans a new cluster, and check says cluster-replaced", async () => {
  const { resource_changes } = await plan("creator_is_admin=false");
  const { change } = resource_changes.find(({ type }) => type === "aws_eks_cluster");
  expect(change.actions).toEqual(["delete", "create"]);
  expect(await errorsOf("plan.json")).toContain("cluster-replaced aws_eks_cluster.main");
});

test("nodes in a public subnet that gives no public address fail, and check says subnet-no-public-ip", async () => {
  await plan("second_group=true");
  expect(await errorsOf("plan.json")).toEqual(["subnet-no-public-ip aws_eks_node_group.second[0]"]);
  const applied = await box.tool("tofu apply -no-color next.tfplan");
  expect([applied.exitCode, applied.stderr]).toEqual([1, expect.stringContaining("Ec2SubnetInvalidConfiguration")]);
  succeeded(await eks("delete-nodegroup --nodegroup-name second"));
});

describe("a control plane that moves from 1.31 to 1.32 with no preflight", () => {
  const pin = "--addon-name kube-proxy --addon-version v1.28.0-eksbuild.2 --resolve-conflicts OVERWRITE";
  let warned;

  beforeAll(async () => {
    succeeded(await eks(`create-addon ${pin}`));
    box.write("old/Chart.yaml", "{apiVersion: v2, name: old, version: 1.0.0}");
    box.write("old/templates/flow.yaml", flowSchema("v1beta3"));
    await run("helm install old ./old");
    warned = await errorsOf(`--context ${await run("kubectl config current-context")} --kubernetes 1.32`);
    await run("aws eks update-cluster-version --name hand --kubernetes-version 1.32");
    await eventually(async () =>
      expect(await box.toolJson("aws eks describe-cluster --name hand --query cluster.[version,status]")).toEqual([
        "1.32",
        "ACTIVE",
      ]),
    );
  });

  test("refuses the add-on pin that it took before", async () => {
    expect((await eks(`update-addon ${pin}`)).stderr).toContain("Addon version specified is not supported");
  });

  test("strands a release that holds a removed API, even once its chart is fixed; check said api-removed", async () => {
    box.write("old/templates/flow.yaml", flowSchema("v1"));
    const upgraded = await box.tool("helm upgrade old ./old");
    expect([upgraded.exitCode, upgraded.stderr]).toEqual([
      1,
      expect.stringMatching(/current release manifest.*v1beta3/s),
    ]);
    expect(warned).toContain("api-removed HelmRelease/default/old");
  });
});

test("an interface that the CNI leaked holds its subnet after the nodes are gone", async () => {
  const remove = `aws ec2 delete-subnet --subnet-id ${await run("tofu output -raw node_subnet")}`;
  await run("slipway sandbox fault leak-interface");
  succeeded(await eks("delete-nodegroup --nodegroup-name main"));
  await eventually(async () => expect((await box.inventory())["eks:node-group"]).toBeUndefined());
  expect((await box.tool(remove)).stderr).toContain("DependencyViolation");

  const { NetworkInterfaces } = await box.toolJson(
    "aws ec2 describe-network-interfaces --filters Name=status,Values=available",
  );
  expect(NetworkInterfaces).toMatchObject([{ Description: expect.stringMatching(/^aws-K8S-i-/) }]);
  await run(`aws ec2 delete-network-interface --network-interface-id ${NetworkInterfaces[0].NetworkInterfaceId}`);
  await run(remove);
});
