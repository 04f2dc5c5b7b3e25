import type { IpAddressType } from "@aws-sdk/client-elastic-load-balancing-v2";
import { awsCode } from "../../../../drivers/aws/clients.ts";
import { tagList } from "../../../aws/call.ts";
import { createBindings, deleteBindings } from "../bindings/stack-bindings.ts";
import type { Leader } from "../leader.ts";
import { type DesiredLoadBalancer, resourceTags, type Stack } from "../stack.ts";
import { syncListeners } from "./listeners.ts";
import { syncAttributes, syncTags } from "./owned.ts";
import type { Resolved } from "./resolve.ts";
import { backendGroup, createGroup, deleteGroup, syncInboundRules } from "./security-groups.ts";
import { syncTargetGroup } from "./target-groups.ts";

/** Creates what the stack lacks, then deletes what it no longer needs. Returns the load balancer's DNS name. */
export async function deployStack(leader: Leader, stack: Stack, resolved: Resolved): Promise<string | undefined> {
  const { client, sdk } = await leader.elbv2();
  const { balancer } = stack;
  const { owned, kept } = resolved;
  // A replaced load balancer is deleted first, since a target group can serve only one.
  for (const { arn } of owned.balancers.filter((one) => one !== kept)) await deleteBalancer(leader, arn);
  const deployed = balancer && (await syncResources(leader, stack, balancer, resolved));
  const names = new Set(balancer?.targetGroups.map(({ name }) => name));
  await deleteBindings(leader, stack, names);
  for (const { arn, TargetGroupName = "" } of owned.targetGroups) {
    if (!names.has(TargetGroupName)) await client.send(new sdk.DeleteTargetGroupCommand({ TargetGroupArn: arn }));
  }
  for (const group of owned.securityGroups) {
    if (!deployed?.securityGroups.includes(group.GroupId ?? "")) await deleteGroup(leader, group);
  }
  return deployed?.hostname;
}

/** Only the annotation stops the controller. Without it, the controller disables deletion protection itself. */
async function deleteBalancer(leader: Leader, LoadBalancerArn: string): Promise<void> {
  const { client, sdk } = await leader.elbv2();
  try {
    await client.send(new sdk.DeleteLoadBalancerCommand({ LoadBalancerArn }));
  } catch (error) {
    if (!awsCode(error)?.startsWith("OperationNotPermitted")) throw error;
    await syncAttributes(leader, LoadBalancerArn, { "deletion_protection.enabled": "false" });
    await client.send(new sdk.DeleteLoadBalancerCommand({ LoadBalancerArn }));
  }
}

async function syncResources(
  leader: Leader,
  stack: Stack,
  balancer: DesiredLoadBalancer,
  resolved: Resolved,
): Promise<{ hostname: string; securityGroups: string[] }> {
  const { owned, certificates } = resolved;
  // With the user's own security groups, the user must also allow traffic to the targets.
  const backend = resolved.securityGroups ? undefined : await backendGroup(leader);
  const securityGroups = resolved.securityGroups ?? [
    await frontendGroup(leader, stack, balancer, resolved),
    backend ?? "",
  ];
  const groupArns = new Map(owned.groupArns);
  for (const group of balancer.targetGroups)
    groupArns.set(group.id, await syncTargetGroup(leader, stack, group, owned));
  const { arn, hostname } = await syncBalancer(leader, stack, balancer, resolved, securityGroups);
  await syncAttributes(leader, arn, balancer.attributes);
  await syncListeners(leader, stack, arn, certificates, groupArns);
  await createBindings(leader, stack, groupArns, backend);
  return { hostname, securityGroups };
}

async function frontendGroup(
  leader: Leader,
  stack: Stack,
  balancer: DesiredLoadBalancer,
  { owned }: Resolved,
): Promise<string> {
  const tags = resourceTags(leader, stack, "ManagedLBSecurityGroup", balancer.tags);
  const description = "[k8s] Managed SecurityGroup for LoadBalancer";
  const group = owned.securityGroups[0] ?? (await createGroup(leader, balancer.securityGroupName, description, tags));
  const rules = balancer.listeners.flatMap(({ port, inboundCidrs }) =>
    inboundCidrs
      .filter((cidr) => balancer.ipAddressType !== "ipv4" || !cidr.includes(":"))
      .map((source) => ({ from: port, to: port, source })),
  );
  await syncInboundRules(leader, group, rules, () => true);
  return group.GroupId ?? "";
}

async function syncBalancer(
  leader: Leader,
  stack: Stack,
  balancer: DesiredLoadBalancer,
  { kept, subnets: Subnets }: Resolved,
  SecurityGroups: string[],
): Promise<{ arn: string; hostname: string }> {
  const { client, sdk } = await leader.elbv2();
  const tags = resourceTags(leader, stack, "LoadBalancer", balancer.tags);
  // The model has checked it against the same list.
  const IpAddressType = balancer.ipAddressType as IpAddressType;
  if (!kept) {
    const { name: Name, type: Type, scheme: Scheme } = balancer;
    const input = { Name, Type, Scheme, IpAddressType, Subnets, SecurityGroups, Tags: tagList(tags) };
    const [deployed] = (await client.send(new sdk.CreateLoadBalancerCommand(input))).LoadBalancers ?? [];
    return { arn: deployed?.LoadBalancerArn ?? "", hostname: deployed?.DNSName ?? "" };
  }
  const LoadBalancerArn = kept.arn;
  const differ = (a: (string | undefined)[] = [], b: string[] = []): boolean =>
    String(a.toSorted()) !== String(b.toSorted());
  if (differ(kept.SecurityGroups, SecurityGroups)) {
    await client.send(new sdk.SetSecurityGroupsCommand({ LoadBalancerArn, SecurityGroups }));
  }
  const held = kept.AvailabilityZones?.map(({ SubnetId }) => SubnetId);
  if (differ(held, Subnets)) await client.send(new sdk.SetSubnetsCommand({ LoadBalancerArn, Subnets }));
  if (kept.IpAddressType !== IpAddressType)
    await client.send(new sdk.SetIpAddressTypeCommand({ LoadBalancerArn, IpAddressType }));
  await syncTags(leader, kept, tags);
  return { arn: kept.arn, hostname: kept.DNSName ?? "" };
}
