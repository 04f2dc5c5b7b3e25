import { Informer } from "../../drivers/kubernetes/informer.ts";
import { NODES } from "../../drivers/kubernetes/kinds.ts";
import { MINUTE, waitFor } from "../../drivers/wait.ts";
import type { Node } from "../../kubernetes/objects.ts";
import { minorOf } from "../../kubernetes/versions.ts";
import { sentence } from "../cluster/rollouts/causes.ts";
import { type Context, step } from "../run/context.ts";
import type { ClusterAccess } from "../targets/target.ts";
import { isReady, isSchedulable, kubeletOf, type NodeSet } from "./node-status.ts";

const JOIN_TIMEOUT = 15 * MINUTE;

export interface NodeWait extends NodeSet {
  /** How many are wanted. A function is asked again now and then, since an autoscaler may change the number. */
  count: number | (() => Promise<number>);
  /** Count only the nodes of this minor. */
  kubernetes?: string | undefined;
  /** Nodes that do not count, by name. */
  except?: readonly string[];
}

/** Waits until enough nodes are ready and open to pods. */
export function awaitNodes(context: Context, { client }: ClusterAccess, wanted: NodeWait): Promise<void> {
  const { pool, selector, count, kubernetes, except = [] } = wanted;
  const counts = (node: Node): boolean =>
    isSchedulable(node) &&
    !except.includes(node.metadata.name) &&
    (kubernetes === undefined || minorOf(kubeletOf(node)) === minorOf(kubernetes));
  return step(context, `Wait for the nodes of ${pool}`, async ({ waiting }) => {
    const nodes = await Informer.start(client, NODES, { labelSelector: selector });
    const wait = {
      what: `the nodes of pool ${pool}`,
      timeoutMs: JOIN_TIMEOUT,
      intervalMs: 500,
      signal: context.signal,
      onPending: waiting,
      explain: async (): Promise<string> => explain(nodes.list()),
      fix: "The old nodes still serve. Mend the pool or put the spec back, then run `slipway up` again.",
    };
    try {
      await waitFor<void>(wait, async () => {
        const needed = typeof count === "number" ? count : await count();
        const ready = nodes.list().filter(counts).length;
        return ready >= needed ? { done: undefined } : { pending: `${ready} of ${needed} are ready` };
      });
    } finally {
      nodes.stop();
    }
  });
}

function explain(nodes: readonly Node[]): string {
  const lines = nodes
    .filter((node) => !isReady(node))
    .map(({ metadata, status }) => {
      const condition = status?.conditions?.find(({ type }) => type === "Ready");
      return `${metadata.name}: ${sentence(condition?.reason, condition?.message)}`;
    });
  return lines.slice(0, 5).join("\n") || "The missing machines never joined: look at their user data and their egress.";
}
