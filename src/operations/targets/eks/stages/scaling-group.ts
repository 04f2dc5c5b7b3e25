import type { AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import { type Aws, unlessNotFound } from "../../../../drivers/aws/clients.ts";
import type { Pool } from "../../../../model/eks/model.ts";
import { poolResourceName } from "../../../../model/eks/names.ts";
import { step } from "../../../run/context.ts";
import type { EksPlatform } from "../platform.ts";

export interface Instance {
  id: string;
  /** `InService`, `Pending`, `Standby` and so on. */
  state: string;
  templateVersion: string | undefined;
}

/** A self-managed pool's Auto Scaling group, or the one that EKS made for a managed pool. */
export async function scalingGroupOf({ aws, context }: EksPlatform, pool: Pool): Promise<AutoScalingGroup | undefined> {
  const { spec } = context.loaded;
  if (!pool.managed) return describeGroup(aws, poolResourceName(spec, pool));
  const { client, sdk } = await aws.eks();
  const request = new sdk.DescribeNodegroupCommand({ clusterName: spec.name, nodegroupName: pool.id });
  const name = (await unlessNotFound(client.send(request)))?.nodegroup?.resources?.autoScalingGroups?.[0]?.name;
  return name === undefined ? undefined : describeGroup(aws, name);
}

/** Without those that are already leaving the group. */
export function instancesOf(group: AutoScalingGroup | undefined): Instance[] {
  return (group?.Instances ?? [])
    .map(({ InstanceId: id = "", LifecycleState: state = "", LaunchTemplate }) => ({
      id,
      state,
      templateVersion: LaunchTemplate?.Version,
    }))
    .filter(({ state }) => !/^(Terminat|Detach)/.test(state));
}

export async function terminateInstance(
  aws: Aws,
  InstanceId: string,
  { decrement }: { decrement: boolean },
): Promise<void> {
  const { client, sdk } = await aws.autoScaling();
  await client.send(
    new sdk.TerminateInstanceInAutoScalingGroupCommand({ InstanceId, ShouldDecrementDesiredCapacity: decrement }),
  );
}

/**
 * For resources of the state that are about to be deleted. The provider scales an Auto Scaling group to zero and waits
 * until it is empty, which never terminates an instance that an interrupted roll left in Standby.
 */
export async function terminateStandby(
  { aws, context, state }: EksPlatform,
  addresses: Iterable<string>,
): Promise<void> {
  for (const address of addresses) {
    const name = address.startsWith("aws_autoscaling_group.") && state.resources.get(address)?.name;
    if (typeof name !== "string") continue;
    const standby = instancesOf(await describeGroup(aws, name)).filter((instance) => instance.state === "Standby");
    if (standby.length === 0) continue;
    await step(context, `Terminate the Standby instances of ${name}`, async () => {
      for (const { id } of standby) await terminateInstance(aws, id, { decrement: false });
    });
  }
}

async function describeGroup(aws: Aws, name: string): Promise<AutoScalingGroup | undefined> {
  const { client, sdk } = await aws.autoScaling();
  const request = new sdk.DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] });
  return (await client.send(request)).AutoScalingGroups?.[0];
}
