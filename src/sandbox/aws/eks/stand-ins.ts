import { startClusterAutoscaler } from "../../controllers/cluster-autoscaler/index.ts";
import { startExternalDns } from "../../controllers/external-dns/index.ts";
import { startKarpenter } from "../../controllers/karpenter/index.ts";
import { startLoadBalancerController } from "../../controllers/load-balancer/index.ts";
import { awsAccess } from "./aws-access.ts";
import type { EksState, RunningCluster } from "./state.ts";
import { startVolumeDriver } from "./volumes.ts";

/** Starts the controllers that every EKS cluster can have. Each works only while its own pod runs. */
export function startStandIns(world: EksState, cluster: RunningCluster): void {
  const access = awsAccess(world, cluster);
  startLoadBalancerController(cluster.plane, access);
  startKarpenter(cluster.plane, access);
  startClusterAutoscaler(cluster.plane, access);
  startExternalDns(cluster.plane, access);
  startVolumeDriver(cluster, access);
}
