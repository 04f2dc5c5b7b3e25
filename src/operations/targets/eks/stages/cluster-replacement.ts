import { SlipwayError } from "../../../../diagnostics/error.ts";
import type { EksModel } from "../../../../model/eks/model.ts";
import { poolAddress } from "../../../../model/eks/names.ts";
import { controlPlaneZones } from "../../../../model/eks/network.ts";
import { FIRST_STAGE } from "../../../../model/eks/stages.ts";
import { stopGitOpsControllers } from "../../../cluster/removals/gitops-controllers.ts";
import { removeCluster } from "../../../cluster/remove.ts";
import type { Change } from "../../../report/reports.ts";
import type { ClusterAccess, InfrastructurePlan } from "../../target.ts";
import { CLUSTER_ADDRESS, type EksPlatform, VPC_ADDRESS } from "../platform.ts";
import { Sweeper } from "../removal/sweeper.ts";
import { destroys, guardFindings } from "./guard.ts";

/** Whether these changes replace the cluster. The engine plans a move to other zones or another VPC as an update. */
export async function replacesCluster(
  platform: EksPlatform,
  wanted: EksModel,
  changes: readonly Change[],
): Promise<boolean> {
  const change = changes.find(({ address }) => address === CLUSTER_ADDRESS);
  if (!change || change.action === "create") return false;
  if (destroys(change) || changes.some(({ address, action }) => address === VPC_ADDRESS && action !== "update"))
    return true;
  if (!change.attributes?.some(({ path }) => path[0] === "vpc_config" && path[2] === "subnet_ids")) return false;
  const { vpcId, subnetIds = [] } = (await platform.ownCluster())?.resourcesVpcConfig ?? {};
  if (wanted.network.kind === "existing" && wanted.network.vpcId !== vpcId) return true;
  const { client, sdk } = await platform.aws.ec2();
  const Filters = [{ Name: "subnet-id", Values: subnetIds }];
  const { Subnets = [] } = await client.send(new sdk.DescribeSubnetsCommand({ Filters }));
  // A subnet that was deleted outside slipway has no known zone.
  if (Subnets.length < subnetIds.length) return false;
  const zones = [...new Set(Subnets.map(({ AvailabilityZone }) => AvailabilityZone))].sort();
  return zones.join() !== controlPlaneZones(wanted).join();
}

/**
 * One stage that empties the cluster, then recreates it and its dependent resources. `first` is the engine's own
 * plan, and `oldCluster` the running cluster, if it is reachable.
 */
export async function planReplacement(
  platform: EksPlatform,
  wanted: EksModel,
  first: readonly Change[],
  oldCluster: ClusterAccess | undefined,
): Promise<InfrastructurePlan> {
  const { context } = platform;
  if ((await platform.ownCluster())?.deletionProtection) {
    throw new SlipwayError(`This change would replace the cluster, and ${wanted.name} has \`protect: true\`.`, {
      fix: "Revert the setting. If this is intended, first remove only `protect` from the spec and run `slipway up`.",
    });
  }
  const engine = await platform.engine();
  const losesVpc = first.some((change) => change.address === VPC_ADDRESS && destroys(change));
  const forceReplaced = [...partsOfCluster(platform, wanted), ...(losesVpc ? partsOfVpc(platform) : [])];
  const sweeper = await Sweeper.open(platform);
  const changes = [...platform.store.changes(FIRST_STAGE), ...(await engine.plan(wanted, FIRST_STAGE, forceReplaced))];
  const apply = async (): Promise<void> => {
    await engine.verify(wanted, FIRST_STAGE, changes, forceReplaced);
    // Its load balancers and Karpenter's instances would outlive it, and block the deletion of its subnets.
    if (oldCluster) {
      await stopGitOpsControllers(context, oldCluster);
      // No PersistentVolumeClaim is deleted here: a later stage deletes the EBS volumes that the plan lists.
      await removeCluster({ ...context, permissions: { ...context.permissions, deleteVolumes: false } }, oldCluster);
    }
    await sweeper.beforeDestroy();
    await sweeper.during(() => engine.apply(wanted, FIRST_STAGE, changes, forceReplaced));
    await platform.reread();
  };
  return { stages: [{ name: FIRST_STAGE, changes, replacesCluster: true, apply }], findings: guardFindings(changes) };
}

/** These name the cluster and hold no id of it, so the engine would keep them; but EKS deletes only an empty cluster. */
function partsOfCluster({ state }: EksPlatform, wanted: EksModel): string[] {
  const pools = wanted.pools.map(poolAddress);
  return [...state.resources]
    .filter(
      ([address, attributes]) =>
        address === CLUSTER_ADDRESS ||
        pools.includes(address) ||
        (/(^|\.)aws_eks_\w+\./.test(address) && attributes.cluster_name === wanted.name),
    )
    .map(([address]) => address);
}

/** The engine would move the internet gateway to the new VPC, but only after deleting the old VPC, which the gateway blocks. */
function partsOfVpc({ state }: EksPlatform): string[] {
  const id = state.resources.get(VPC_ADDRESS)?.id;
  return [...state.resources].filter(([, attributes]) => attributes.vpc_id === id).map(([address]) => address);
}
