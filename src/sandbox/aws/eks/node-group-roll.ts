import type { NodegroupUpdateConfig } from "@aws-sdk/client-eks";
import { MINUTE, SECOND } from "../../../drivers/wait.ts";
import type { Machine } from "../instances.ts";
import type { ScalingGroup } from "../scaling-groups.ts";
import { cordon, drain } from "./drain.ts";
import { awaitNodes } from "./node-group-lifecycle.ts";
import type { EksState, RunningCluster } from "./state.ts";
import { EksFailure } from "./updates.ts";

export interface Roll {
  scaling: ScalingGroup;
  /** Of EKS's own launch template. */
  templateVersion: string;
  config: NodegroupUpdateConfig;
  /** Go on when pods cannot be evicted. */
  force: boolean;
}

/** EKS's own replacement of a group's nodes: add new ones, close the old, then drain and end those a few at a time. */
export async function rollNodes(
  world: EksState,
  cluster: RunningCluster,
  { scaling, templateVersion, config, force }: Roll,
): Promise<void> {
  const groups = world.cloud.scalingGroups;
  const { plane } = cluster;
  const { template, max } = scaling;
  const isNew = ({ tags }: Machine): boolean => tags["aws:ec2launchtemplate:version"] === templateVersion;
  const old = (): Machine[] => groups.machinesOf(scaling).filter((machine) => !isNew(machine));
  const names = (machines: Machine[]): string[] => machines.map(({ hostname }) => hostname);
  const atOnce =
    config.maxUnavailable ?? Math.max(1, Math.floor((scaling.desired * (config.maxUnavailablePercentage ?? 0)) / 100));
  const zones = new Set(old().map(({ zone }) => zone)).size;
  let surge = config.updateStrategy === "MINIMAL" ? 0 : Math.min(old().length, Math.max(2 * zones, atOnce));
  Object.assign(scaling, {
    template: { ...template, version: templateVersion },
    desired: scaling.desired + surge,
    max: max + surge,
  });
  try {
    groups.reconcile(scaling);
    await awaitNodes(world, cluster, scaling, isNew);
    if (surge > 0) await cordon(plane, names(old()));
    for (let batch = old().slice(0, atOnce); batch.length > 0; batch = old().slice(0, atOnce)) {
      await cordon(plane, names(batch));
      const stuck = await drain(plane, names(batch), world.faults.has("impatient") ? 5 * SECOND : MINUTE);
      if (stuck.length > 0 && !force) {
        const nodes = [...new Set(stuck.map(({ spec }) => spec?.nodeName ?? ""))];
        throw new EksFailure(
          "PodEvictionFailure",
          `Reached max retries while trying to evict pods from nodes in node group ${scaling.name}`,
          nodes,
        );
      }
      // The last old nodes need no replacements: the surge has made those already.
      const spare = Math.min(surge, Math.max(0, surge - (old().length - batch.length)));
      surge -= spare;
      scaling.desired -= spare;
      await groups.retire(scaling, batch);
      await awaitNodes(world, cluster, scaling, isNew);
    }
  } catch (error) {
    // EKS goes back to the earlier template. New nodes that took over from old ones stay.
    await cordon(plane, names(old()), false);
    Object.assign(scaling, { template, desired: scaling.desired - surge });
    const unwanted = groups.machinesOf(scaling).filter(isNew).toReversed();
    await groups.retire(scaling, unwanted.slice(0, Math.max(0, groups.machinesOf(scaling).length - scaling.desired)));
    surge = 0;
    throw error;
  } finally {
    Object.assign(scaling, { max, desired: Math.min(max, scaling.desired - surge) });
    groups.reconcile(scaling);
  }
}
