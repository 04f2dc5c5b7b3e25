import { type Aws, unlessNotFound } from "./clients.ts";
import { allPages, type CloudResource, type ResourceKind, tagMap } from "./resources.ts";

const DELETED_STATES = ["terminated", "deleted", "failed"];
/** DescribeTags takes no more at once. */
const TAG_BATCH = 20;

/** The region's network, compute and load balancer resources that carry any of these tag keys. */
export async function findTagged(aws: Aws, keys: readonly string[]): Promise<CloudResource[]> {
  const found = await Promise.all([inEc2(aws, keys), inLoadBalancing(aws), inClassicLoadBalancing(aws)]);
  return found
    .flat()
    .filter(
      ({ tags, state }) => keys.some((key) => key in tags) && !DELETED_STATES.includes(state?.toLowerCase() ?? ""),
    );
}

async function inEc2(aws: Aws, keys: readonly string[]): Promise<CloudResource[]> {
  const { client, sdk } = await aws.ec2();
  // The paginators write their token into the input, so each call gets its own.
  const tagged = (): { Filters: { Name: string; Values: string[] }[] } => ({
    Filters: [{ Name: "tag-key", Values: [...keys] }],
  });
  const as = async <Item extends { Tags?: { Key?: string; Value?: string }[]; VpcId?: string }>(
    kind: ResourceKind,
    items: Promise<Item[]>,
    describe: (item: Item) => Partial<CloudResource>,
  ): Promise<CloudResource[]> =>
    (await items).map((item) => ({ kind, id: "", tags: tagMap(item.Tags), vpcId: item.VpcId, ...describe(item) }));
  const lists = await Promise.all([
    as(
      "instance",
      allPages(sdk.paginateDescribeInstances({ client }, tagged()), (page) =>
        page.Reservations?.flatMap((one) => one.Instances ?? []),
      ),
      (item) => ({ id: item.InstanceId, state: item.State?.Name, type: item.InstanceType }),
    ),
    as(
      "network interface",
      allPages(sdk.paginateDescribeNetworkInterfaces({ client }, tagged()), (page) => page.NetworkInterfaces),
      (item) => ({ id: item.NetworkInterfaceId, state: item.Status, tags: tagMap(item.TagSet) }),
    ),
    as(
      "security group",
      allPages(sdk.paginateDescribeSecurityGroups({ client }, tagged()), (page) => page.SecurityGroups),
      (item) => ({ id: item.GroupId, name: item.GroupName }),
    ),
    as(
      "volume",
      allPages(sdk.paginateDescribeVolumes({ client }, tagged()), (page) => page.Volumes),
      (item) => ({ id: item.VolumeId, state: item.State, type: item.VolumeType, sizeGb: item.Size }),
    ),
    as(
      "launch template",
      allPages(sdk.paginateDescribeLaunchTemplates({ client }, tagged()), (page) => page.LaunchTemplates),
      (item) => ({ id: item.LaunchTemplateId }),
    ),
    as(
      "NAT gateway",
      allPages(sdk.paginateDescribeNatGateways({ client }, { Filter: tagged().Filters }), (page) => page.NatGateways),
      (item) => ({ id: item.NatGatewayId, state: item.State }),
    ),
    as(
      "Elastic IP",
      client.send(new sdk.DescribeAddressesCommand(tagged())).then((answer) => answer.Addresses ?? []),
      (item) => ({ id: item.AllocationId }),
    ),
    as(
      "VPC endpoint",
      allPages(sdk.paginateDescribeVpcEndpoints({ client }, tagged()), (page) => page.VpcEndpoints),
      (item) => ({ id: item.VpcEndpointId, state: item.State }),
    ),
    as(
      "subnet",
      allPages(sdk.paginateDescribeSubnets({ client }, tagged()), (page) => page.Subnets),
      (item) => ({ id: item.SubnetId }),
    ),
    as(
      "route table",
      allPages(sdk.paginateDescribeRouteTables({ client }, tagged()), (page) => page.RouteTables),
      (item) => ({ id: item.RouteTableId }),
    ),
    as(
      "internet gateway",
      allPages(sdk.paginateDescribeInternetGateways({ client }, tagged()), (page) => page.InternetGateways),
      (item) => ({ id: item.InternetGatewayId, vpcId: item.Attachments?.[0]?.VpcId }),
    ),
    as(
      "VPC",
      allPages(sdk.paginateDescribeVpcs({ client }, tagged()), (page) => page.Vpcs),
      (item) => ({ id: item.VpcId }),
    ),
  ]);
  return lists.flat();
}

/** Elastic Load Balancing cannot filter by tag, so everything is listed and then asked for its tags. */
async function inLoadBalancing(aws: Aws): Promise<CloudResource[]> {
  const { client, sdk } = await aws.elbv2();
  const [balancers, groups] = await Promise.all([
    allPages(sdk.paginateDescribeLoadBalancers({ client }, {}), (page) => page.LoadBalancers),
    allPages(sdk.paginateDescribeTargetGroups({ client }, {}), (page) => page.TargetGroups),
  ]);
  const resources = [
    ...balancers.map((one) => ({ kind: "load balancer" as const, id: one.LoadBalancerArn ?? "", vpcId: one.VpcId })),
    ...groups.map((one) => ({ kind: "target group" as const, id: one.TargetGroupArn ?? "", vpcId: one.VpcId })),
  ];
  return withTags(resources, async (ResourceArns) => {
    const { TagDescriptions = [] } = await client.send(new sdk.DescribeTagsCommand({ ResourceArns }));
    return TagDescriptions.map(({ ResourceArn = "", Tags }) => [ResourceArn, tagMap(Tags)]);
  });
}

/** Kubernetes itself creates these for a LoadBalancer Service that no controller handles. */
async function inClassicLoadBalancing(aws: Aws): Promise<CloudResource[]> {
  const { client, sdk } = await aws.classicElb();
  const balancers = await allPages(
    sdk.paginateDescribeLoadBalancers({ client }, {}),
    (page) => page.LoadBalancerDescriptions,
  );
  const resources = balancers.map((one) => ({
    kind: "classic load balancer" as const,
    id: one.LoadBalancerName ?? "",
    vpcId: one.VPCId,
  }));
  return withTags(resources, async (LoadBalancerNames) => {
    const { TagDescriptions = [] } = await client.send(new sdk.DescribeTagsCommand({ LoadBalancerNames }));
    return TagDescriptions.map(({ LoadBalancerName = "", Tags }) => [LoadBalancerName, tagMap(Tags)]);
  });
}

async function withTags(
  resources: Omit<CloudResource, "tags">[],
  describe: (ids: string[]) => Promise<[id: string, tags: Record<string, string>][]>,
): Promise<CloudResource[]> {
  const tags = new Map<string, Record<string, string>>();
  for (let start = 0; start < resources.length; start += TAG_BATCH) {
    const ids = resources.slice(start, start + TAG_BATCH).map(({ id }) => id);
    // One that was deleted since the list fails its whole batch.
    const singly = async (): ReturnType<typeof describe> =>
      (await Promise.all(ids.map(async (id) => (await unlessNotFound(describe([id]))) ?? []))).flat();
    for (const [id, own] of (await unlessNotFound(describe(ids))) ?? (await singly())) tags.set(id, own);
  }
  return resources.map((resource) => ({ ...resource, tags: tags.get(resource.id) ?? {} }));
}
