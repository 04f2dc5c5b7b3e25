import { textOf } from "../../../collections/fields.ts";
import { Informer } from "../../../drivers/kubernetes/informer.ts";
import { kindOf } from "../../../drivers/kubernetes/kinds.ts";
import { type KubeObject, type ObjectHead, objectAddress } from "../../../kubernetes/objects.ts";
import type { ManagementCluster } from "./management.ts";
import { conditionOf } from "./state.ts";

/**
 * Keeps the error of each resource's last operation. Once Azure has recorded a request, the provider finds no
 * difference and clears the error within a second or so, even though the operation failed.
 */
export class AsyncFailures {
  readonly #management: ManagementCluster;
  readonly #watches = new Map<string, Informer<KubeObject>>();
  readonly #messages = new Map<string, string>();

  constructor(management: ManagementCluster) {
    this.#management = management;
  }

  /** Call it before the resource is changed. An error that is in its status by then belongs to an earlier operation. */
  async watch(head: ObjectHead): Promise<void> {
    const address = objectAddress(head);
    if (!head.kind.startsWith("KubernetesCluster") || this.#watches.has(address)) return;
    const { name, namespace } = head.metadata;
    const scope = { namespace, fieldSelector: `metadata.name=${name}` };
    const informer = await Informer.start(this.#management.client, kindOf(head.apiVersion, head.kind), scope);
    this.#watches.set(address, informer);
    const failure = (): string | undefined => {
      const [live] = informer.list();
      const { status, message } = live ? conditionOf(live, "LastAsyncOperation") : {};
      return status === "False" ? textOf(message) : undefined;
    };
    let last = failure();
    informer.onChange(() => {
      const now = failure();
      if (now !== undefined && now !== last) this.#messages.set(address, now);
      last = now;
    });
  }

  of(head: ObjectHead): string | undefined {
    return this.#messages.get(objectAddress(head));
  }

  stop(): void {
    for (const informer of this.#watches.values()) informer.stop();
  }
}
