import type { Node } from "../../../catalog/kubernetes-objects.ts";
import { platformOf } from "../../../catalog/labels.ts";
import { minorOf } from "../../../catalog/versions.ts";
import { NODES } from "../../../drivers/kubernetes/kinds.ts";
import { MINUTE, SECOND, waitFor } from "../../../drivers/wait.ts";
import { renderCluster } from "../../../render/cluster.ts";
import { type Context, step } from "../../context.ts";
import { cordon } from "../../nodes/cordon.ts";
import { drainNodes } from "../../nodes/drain.ts";
import { kubeletOf } from "../../nodes/states.ts";
import type { ClusterAccess } from "../../target.ts";

export const NODE_POOL_LABEL = "karpenter.sh/nodepool";
/** The NodePool that slipway makes. Others' may name their own images, and are theirs to roll. */
const OURS = "default";
const SELECTOR = `${NODE_POOL_LABEL}=${OURS}`;

export function isKarpenters({ metadata }: Node): boolean {
  return metadata.labels?.[NODE_POOL_LABEL] === OURS;
}

export async function outdatedKarpenterNodes({ client }: ClusterAccess, kubernetes: string): Promise<Node[]> {
  const nodes = await client.list(NODES, { labelSelector: SELECTOR });
  return nodes.filter((node) => minorOf(kubeletOf(node)) < minorOf(kubernetes));
}

/**
 * Points Karpenter at the new image, and drains its older nodes. It launches new ones for the pods that then wait.
 * It would get to this by itself, but without regard to load balancers, and not before the next minor is due.
 */
export async function rollKarpenter(context: Context, cluster: ClusterAccess, kubernetes: string): Promise<void> {
  const { client } = cluster;
  const { objects } = renderCluster(context.loaded, cluster.profile);
  const nodeClass = objects.find(({ kind, metadata }) => kind === "EC2NodeClass" && metadata.name === OURS);
  const live = nodeClass && (await client.get(nodeClass, nodeClass.metadata));
  if (!live || platformOf(live) !== context.loaded.spec.name) return;
  await step(context, "Give Karpenter the new image", () => client.apply(nodeClass));

  const outdated = await outdatedKarpenterNodes(cluster, kubernetes);
  await cordon(client, outdated);
  // Each is ended before the next is drained, so that the NodePool's limit leaves room for their replacements.
  for (const { metadata } of outdated) {
    await drainNodes(context, cluster, {
      pool: `Karpenter's ${metadata.name}`,
      selector: SELECTOR,
      only: [metadata.name],
    });
    await client.delete(NODES, metadata);
  }
  await step(context, "Wait for Karpenter to end its old nodes", ({ waiting }) => {
    const wait = { what: "Karpenter to end its old nodes", timeoutMs: 15 * MINUTE, intervalMs: SECOND };
    const fix = "Look at the log of Karpenter's controller, then run `slipway up` again.";
    return waitFor<void>({ ...wait, signal: context.signal, onPending: waiting, fix }, async () => {
      const { length } = await outdatedKarpenterNodes(cluster, kubernetes);
      return length === 0 ? { done: undefined } : { pending: `${length} are left` };
    });
  });
}
