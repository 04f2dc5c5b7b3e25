import { NODES } from "../../../../drivers/kubernetes/kinds.ts";
import { MINUTE, SECOND, waitFor } from "../../../../drivers/wait.ts";
import type { Pool } from "../../../../model/eks/model.ts";
import { poolResourceName } from "../../../../model/eks/names.ts";
import { POOL_ID_LABEL } from "../../../../model/pools.ts";
import { step } from "../../../run/context.ts";
import { awaitNodes } from "../../../upgrade/await-nodes.ts";
import { cordon } from "../../../upgrade/cordon.ts";
import { drainNodes } from "../../../upgrade/drain.ts";
import { instanceIdOf, type NodeSet } from "../../../upgrade/node-status.ts";
import type { ClusterAccess } from "../../target.ts";
import type { EksPlatform } from "../platform.ts";
import { type Instance, instancesOf, scalingGroupOf, terminateInstance } from "./scaling-group.ts";

/** EnterStandby takes no more at once. */
const LARGEST_BATCH = 20;

export function nodesOf({ name, id }: Pool): NodeSet {
  return { pool: name, selector: `${POOL_ID_LABEL}=${id}` };
}

/** The machines of a self-managed pool that were launched from an earlier version of its template. */
export async function outdatedInstances(platform: EksPlatform, pool: Pool): Promise<Instance[]> {
  const group = await scalingGroupOf(platform, pool);
  const template = group?.LaunchTemplate ?? group?.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
  // A patch may point the group at `$Latest`, against which no machine can be judged.
  if (!/^\d+$/.test(template?.Version ?? "")) return [];
  return instancesOf(group).filter(({ templateVersion }) => templateVersion !== template?.Version);
}

/**
 * Replaces them, a batch at a time; an Instance Refresh would evict nothing. A machine in standby keeps running while
 * its group launches another, so the pool's size and bounds are never touched and a killed roll leaves none to restore.
 */
export async function rollSelfManaged(platform: EksPlatform, cluster: ClusterAccess, pool: Pool): Promise<void> {
  const { context, aws } = platform;
  const { client, sdk } = await aws.autoScaling();
  const AutoScalingGroupName = poolResourceName(context.loaded.spec, pool);
  const set = nodesOf(pool);
  const size = async (): Promise<number> => (await scalingGroupOf(platform, pool))?.DesiredCapacity ?? 0;
  const ended = new Set<string>();
  const end = (instances: readonly string[]): Promise<void> =>
    step(context, `End old machines of ${pool.name}`, async ({ progress }) => {
      await steadyInstances(platform, pool);
      for (const InstanceId of instances) {
        await terminateInstance(aws, InstanceId, { decrement: false });
        ended.add(InstanceId);
        progress(`ended ${InstanceId}`);
      }
    });
  for (;;) {
    const outdated = (await steadyInstances(platform, pool)).filter(({ id }) => !ended.has(id));
    if (outdated.length === 0) return;
    // Those of a roll that failed never joined. They hold no pod, and must not pass for room.
    const joined = new Set((await cluster.client.list(NODES)).map(instanceIdOf));
    const unjoinedInstances = outdated.filter(({ id, state }) => state === "InService" && !joined.has(id));
    if (unjoinedInstances.length > 0) {
      await end(unjoinedInstances.map(({ id }) => id));
      continue;
    }
    let batch = outdated.filter(({ state }) => state === "Standby").map(({ id }) => id);
    if (batch.length === 0) {
      batch = outdated.slice(0, batchSize(pool, await size())).map(({ id }) => id);
      await client.send(
        new sdk.EnterStandbyCommand({
          AutoScalingGroupName,
          InstanceIds: batch,
          ShouldDecrementDesiredCapacity: false,
        }),
      );
    }
    const nodes = await cluster.client.list(NODES);
    const old = nodes.filter((node) => outdated.some(({ id }) => id === instanceIdOf(node)));
    const waiting = outdated.length - batch.length;
    const except = nodes
      .filter((node) => old.includes(node) || ended.has(instanceIdOf(node)))
      .map(({ metadata }) => metadata.name);
    await awaitNodes(context, cluster, { ...set, except, count: async () => (await size()) - waiting });
    // Only now, when new nodes are known to work. It also keeps a pod from moving to a node that is to go next.
    await cordon(cluster.client, old);
    await drainNodes(context, cluster, { pool: pool.name, instances: async () => batch });
    await end(batch);
  }
}

/** The outdated machines, once none of them is between two states. */
function steadyInstances(platform: EksPlatform, pool: Pool): Promise<Instance[]> {
  const wait = { what: `the machines of pool ${pool.name}`, timeoutMs: 15 * MINUTE, intervalMs: SECOND };
  return waitFor<Instance[]>({ ...wait, signal: platform.context.signal }, async () => {
    const instances = await outdatedInstances(platform, pool);
    const moving = instances.find(({ state }) => state !== "InService" && state !== "Standby");
    return moving ? { pending: `${moving.id} is ${moving.state}` } : { done: instances };
  });
}

export function batchSize({ maxUnavailable }: Pool, size: number): number {
  const asked = "count" in maxUnavailable ? maxUnavailable.count : Math.floor((size * maxUnavailable.percent) / 100);
  return Math.min(LARGEST_BATCH, Math.max(1, asked));
}
