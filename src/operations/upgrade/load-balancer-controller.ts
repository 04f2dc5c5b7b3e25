import { CHARTS } from "../../catalog/charts.ts";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { LEASES } from "../../drivers/kubernetes/kinds.ts";
import type { Pod } from "../../kubernetes/objects.ts";

const { chart } = CHARTS.loadBalancerController;

/**
 * Whether it is a pod of the controller that takes ending pods out of their load balancers. When its leader goes,
 * nobody does so until the lease has run out, which takes 15 seconds: no other pod may end in that time.
 */
export function isLoadBalancerController({ metadata }: Pod): boolean {
  return metadata.labels?.["app.kubernetes.io/name"] === chart;
}

/** Whether one of these pods, which have been evicted, is still on record as the leader. */
export async function holdsLeaderLease(client: KubeClient, pods: readonly Pod[]): Promise<boolean> {
  const lease = await client.get(LEASES, { namespace: pods[0]?.metadata.namespace, name: `${chart}-leader` });
  return pods.some(({ metadata }) => lease?.spec?.holderIdentity?.startsWith(`${metadata.name}_`));
}
