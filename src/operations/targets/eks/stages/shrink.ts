import { SlipwayError } from "../../../../diagnostics/error.ts";
import { NODES, PODS } from "../../../../drivers/kubernetes/kinds.ts";
import type { Pool } from "../../../../model/eks/model.ts";
import { step } from "../../../run/context.ts";
import { uncordonNodes } from "../../../upgrade/cordon.ts";
import { drainNodes } from "../../../upgrade/drain.ts";
import { instanceIdOf } from "../../../upgrade/node-status.ts";
import { nodesToRemove } from "../../../upgrade/scale-in.ts";
import type { ClusterAccess } from "../../target.ts";
import type { EksPlatform } from "../platform.ts";
import { instancesOf, scalingGroupOf, terminateInstance } from "./scaling-group.ts";
import { nodesOf } from "./self-managed.ts";

/**
 * Brings a pool down to `size` by draining chosen nodes and terminating exactly those. Given only a lower size, Auto
 * Scaling chooses the instances itself, and neither it nor EKS honours a disruption budget.
 */
export async function shrinkPool(
  platform: EksPlatform,
  cluster: ClusterAccess,
  pool: Pool,
  size: number,
): Promise<void> {
  const { context, aws } = platform;
  const [group, nodes, pods] = await Promise.all([
    scalingGroupOf(platform, pool),
    cluster.client.list(NODES),
    cluster.client.list(PODS),
  ]);
  const members = instancesOf(group)
    .filter(({ state }) => state !== "Standby")
    .map(({ id }) => id);
  const joined = nodes.filter((node) => members.includes(instanceIdOf(node)));
  const unjoined = members.filter((id) => !joined.some((node) => instanceIdOf(node) === id));
  const surplus = Math.max(0, Math.min(members.length, group?.DesiredCapacity ?? 0) - size);
  const chosen = [...unjoined, ...nodesToRemove(joined, pods, size).map(instanceIdOf)].slice(0, surplus);

  // An interrupted run may have chosen others.
  await uncordonNodes(context, cluster, nodesOf(pool).selector);
  await drainNodes(context, cluster, { pool: pool.name, instances: async () => chosen });
  await step(context, `Terminate the drained instances of ${pool.name}`, async ({ progress }) => {
    // Cluster Autoscaler may have removed an emptied node already.
    const left = instancesOf(await scalingGroupOf(platform, pool)).filter(({ id }) => chosen.includes(id));
    for (const { id } of left) {
      await terminateInstance(aws, id, { decrement: true });
      progress(`terminated ${id}`);
    }
  });
  const after = await scalingGroupOf(platform, pool);
  const count = instancesOf(after).filter(({ id, state }) => state !== "Standby" && !chosen.includes(id)).length;
  if (Math.min(count, after?.DesiredCapacity ?? 0) <= size) return;
  throw new SlipwayError(
    `Pool ${pool.name} grew to ${count} nodes while it was being shrunk to ${size}; they keep running.`,
    {
      fix: "Its pods probably need the room. Raise the pool's size, or scale them down, then run `slipway up` again.",
    },
  );
}
