import { expect, vi } from "vitest";
import { Aws } from "../../src/drivers/aws/clients.ts";
import { tokenAuthentication } from "../../src/drivers/aws/token.ts";
import { KubeClient } from "../../src/drivers/kubernetes/client.ts";

export const PATIENTLY = { timeout: 240_000, interval: 300 };
const SERVICES = ["ec2", "eks", "iam", "sts", "ssm", "elbv2", "autoScaling"];

/** A sandbox's AWS through the real SDK: `account.ec2("CreateVpc", {…})`. A call is tried once. */
export class Account {
  constructor(variables) {
    this.variables = variables;
    this.aws = new Aws(variables, variables.AWS_REGION);
    for (const service of SERVICES) {
      this[service] = async (action, input = {}) => {
        const { client, sdk } = await this.aws[service]();
        client.config.retryStrategy = async () => ({ retry: (next, args) => next(args) });
        return client.send(new sdk[`${action}Command`](input));
      };
    }
  }

  async assume(RoleArn) {
    const { Credentials } = await this.sts("AssumeRole", { RoleArn, RoleSessionName: "test" });
    return new Account({
      ...this.variables,
      AWS_ACCESS_KEY_ID: Credentials.AccessKeyId,
      AWS_SECRET_ACCESS_KEY: Credentials.SecretAccessKey,
      AWS_SESSION_TOKEN: Credentials.SessionToken,
    });
  }

  async role(RoleName, Principal, ...policies) {
    const trust = {
      Version: "2012-10-17",
      Statement: [{ Effect: "Allow", Principal, Action: ["sts:AssumeRole", "sts:TagSession"] }],
    };
    const { Role } = await this.iam("CreateRole", { RoleName, AssumeRolePolicyDocument: JSON.stringify(trust) });
    for (const name of policies)
      await this.iam("AttachRolePolicy", { RoleName, PolicyArn: `arn:aws:iam::aws:policy/${name}` });
    return Role.Arn;
  }

  /** A VPC with two public subnets, and one that has no way out. */
  async network() {
    const { VpcId } = (await this.ec2("CreateVpc", { CidrBlock: "10.0.0.0/16" })).Vpc;
    const { InternetGatewayId } = (await this.ec2("CreateInternetGateway")).InternetGateway;
    await this.ec2("AttachInternetGateway", { VpcId, InternetGatewayId });
    const { RouteTableId } = (await this.ec2("CreateRouteTable", { VpcId })).RouteTable;
    await this.ec2("CreateRoute", { RouteTableId, DestinationCidrBlock: "0.0.0.0/0", GatewayId: InternetGatewayId });
    const ids = [];
    for (const [index, zone] of ["a", "b", "a"].entries()) {
      const subnet = { VpcId, CidrBlock: `10.0.${index}.0/24`, AvailabilityZone: `${this.aws.region}${zone}` };
      ids.push((await this.ec2("CreateSubnet", subnet)).Subnet.SubnetId);
    }
    const [subnets, isolated] = [ids.slice(0, 2), ids[2]];
    for (const SubnetId of subnets) {
      await this.ec2("AssociateRouteTable", { RouteTableId, SubnetId });
      await this.ec2("ModifySubnetAttribute", { SubnetId, MapPublicIpOnLaunch: { Value: true } });
    }
    return { VpcId, InternetGatewayId, subnets, isolated };
  }

  /** What a cluster with nodes requires, and the request that would create it. It has no add-ons. */
  async clusterPrerequisites(name, version) {
    const network = await this.network();
    const policies = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"];
    const nodeRole = await this.role("node", { Service: "ec2.amazonaws.com" }, ...policies);
    const request = {
      name,
      version,
      roleArn: await this.role("cluster", { Service: "eks.amazonaws.com" }, "AmazonEKSClusterPolicy"),
      resourcesVpcConfig: { subnetIds: network.subnets },
      accessConfig: { authenticationMode: "API" },
      bootstrapSelfManagedAddons: false,
    };
    return { ...network, nodeRole, request };
  }

  async cluster(request) {
    await this.eks("CreateCluster", request);
    return vi.waitFor(async () => {
      const { cluster } = await this.eks("DescribeCluster", { name: request.name });
      expect(cluster.status).toBe("ACTIVE");
      return cluster;
    }, PATIENTLY);
  }

  kube({ name, endpoint, certificateAuthority }) {
    const tls = { ca: Buffer.from(certificateAuthority.data, "base64") };
    return new KubeClient({
      server: endpoint,
      tls,
      ...tokenAuthentication(name, this.aws),
    });
  }
}

/** The code and message of a call's refusal. */
export function refusalOf(call) {
  return call.then(
    () => "no refusal",
    (error) => `${error.Code ?? error.name}: ${error.message}`,
  );
}
