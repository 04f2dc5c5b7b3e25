import { messageOf } from "../../../diagnostics/error.ts";
import type { CloudResource } from "../../../drivers/aws/resources.ts";
import { MINUTE, SECOND, sleep, waitFor } from "../../../drivers/wait.ts";
import { step } from "../../context.ts";
import { type EksPlatform, VPC_ADDRESS } from "../platform.ts";
import { type Belongings, findBelongings, removeWave } from "./orphans.ts";

const SWEEP_TIMEOUT = 20 * MINUTE;
const SWEEP_INTERVAL = 15 * SECOND;

/** Finds and removes what belongs to the platform's cluster but not to its state. */
export class Sweeper {
  readonly #platform: EksPlatform;
  readonly #vpcId: string | undefined;
  readonly #applied: boolean;

  constructor(platform: EksPlatform) {
    const { recorded, state } = platform;
    const own = state.resources.get(VPC_ADDRESS)?.id;
    this.#platform = platform;
    this.#applied = recorded !== undefined;
    this.#vpcId =
      recorded?.network.kind === "existing" ? recorded.network.vpcId : typeof own === "string" ? own : undefined;
  }

  async find(): Promise<Belongings> {
    const { aws, context } = this.#platform;
    const live = await this.#platform.namesake();
    const owner = { cluster: context.loaded.spec.name, vpcId: this.#vpcId, clusterGone: live === undefined };
    const found = await findBelongings(aws, owner);
    const strangers =
      live !== undefined &&
      (!this.#applied || live.resourcesVpcConfig?.vpcId !== this.#vpcId || !(await this.#platform.ownCluster()));
    if (strangers) return { orphans: [], volumes: [], declared: found.declared };
    // With no VPC to go by, a name is too little to delete a load balancer on.
    return this.#vpcId ? found : { ...found, orphans: [] };
  }

  /** Removes in waves until none of the chosen resources is left, and returns what is there then. */
  sweep(name: string, choose: (found: Belongings) => CloudResource[]): Promise<Belongings> {
    const { aws, context } = this.#platform;
    return step(context, name, ({ waiting, progress }) => {
      const wait = { what: "the cluster's resources to be deleted", timeoutMs: SWEEP_TIMEOUT, intervalMs: SECOND };
      return waitFor<Belongings>({ ...wait, signal: context.signal, onPending: waiting }, async () => {
        const found = await this.find();
        const chosen = choose(found);
        if (chosen.length === 0) return { done: found };
        const left = await removeWave(aws, chosen, (resource) => progress(`deleted ${named(resource)}`));
        return { pending: left.map(named).join(", ") || "AWS to confirm" };
      });
    });
  }

  /** Removes all that would block the cluster's deletion. Security groups are in use until its nodes have gone. */
  async beforeDestroy(): Promise<void> {
    await this.sweep("Remove what the cluster's controllers left", ({ orphans }) =>
      orphans.filter(({ kind }) => kind !== "security group"),
    );
  }

  /** Keeps sweeping while the engine destroys: nodes leak interfaces as they end, and those would block the VPC. */
  async during(destroying: Promise<void>): Promise<void> {
    const { aws, context } = this.#platform;
    const ended = new AbortController();
    const notify = (message: string): void => context.emit({ type: "notice", message });
    const sweeping = (async (): Promise<void> => {
      while (!ended.signal.aborted) {
        try {
          await removeWave(aws, (await this.find()).orphans, (resource) => notify(`    deleted ${named(resource)}`));
        } catch (error) {
          notify(`Could not remove what the cluster left; trying again: ${messageOf(error)}`);
        }
        await sleep(SWEEP_INTERVAL, ended.signal).catch(() => undefined);
      }
    })();
    try {
      await destroying;
    } finally {
      ended.abort();
      await sweeping;
    }
  }
}

export function named({ kind, id }: CloudResource): string {
  return `${kind} ${id.replace(/^arn:.*?:(loadbalancer|targetgroup)\//, "")}`;
}
