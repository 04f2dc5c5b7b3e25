import { Aws } from "../../src/drivers/aws/clients.ts";

/** A sandbox's AWS through the SDK, which starts far sooner than the AWS CLI. Close `aws` at the end. */
export async function awsOf(box) {
  const variables = await box.variables();
  const aws = new Aws(variables, variables.AWS_REGION);
  const service =
    (name) =>
    async (action, input = {}) => {
      const { client, sdk } = await aws[name]();
      return client.send(new sdk[`${action}Command`](input));
    };
  return {
    aws,
    ec2: service("ec2"),
    eks: service("eks"),
    iam: service("iam"),
    sts: service("sts"),
    route53: service("route53"),
  };
}

/** Someone else's VPC in us-east-1, with NAT. It returns the variables of the third example. */
export async function createVpc(ec2) {
  const { VpcId } = (await ec2("CreateVpc", { CidrBlock: "10.9.0.0/16" })).Vpc;
  await ec2("ModifyVpcAttribute", { VpcId, EnableDnsHostnames: { Value: true } });
  const ids = { VPC_ID: VpcId };
  for (const [index, name] of ["PUBLIC_A", "PUBLIC_B", "PRIVATE_A", "PRIVATE_B"].entries()) {
    const AvailabilityZone = `us-east-1${name.at(-1).toLowerCase()}`;
    ids[name] = (
      await ec2("CreateSubnet", { VpcId, AvailabilityZone, CidrBlock: `10.9.${index}.0/24` })
    ).Subnet.SubnetId;
  }
  const { InternetGatewayId } = (await ec2("CreateInternetGateway")).InternetGateway;
  await ec2("AttachInternetGateway", { VpcId, InternetGatewayId });
  const { AllocationId } = await ec2("AllocateAddress", { Domain: "vpc" });
  const { NatGatewayId } = (await ec2("CreateNatGateway", { AllocationId, SubnetId: ids.PUBLIC_A })).NatGateway;
  for (const [tier, target] of [
    ["PUBLIC", { GatewayId: InternetGatewayId }],
    ["PRIVATE", { NatGatewayId }],
  ]) {
    const { RouteTableId } = (await ec2("CreateRouteTable", { VpcId })).RouteTable;
    await ec2("CreateRoute", { RouteTableId, DestinationCidrBlock: "0.0.0.0/0", ...target });
    for (const zone of "AB") await ec2("AssociateRouteTable", { RouteTableId, SubnetId: ids[`${tier}_${zone}`] });
  }
  const { GroupId } = await ec2("CreateSecurityGroup", { VpcId, GroupName: "extra", Description: "extra" });
  return { ...ids, EXTRA_SG: GroupId };
}
