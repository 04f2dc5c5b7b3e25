import { messageOf } from "../../../../diagnostics/error.ts";
import type { CloudResource } from "../../../../drivers/aws/resources.ts";
import { isStillRunning } from "../../../../drivers/opentofu/root.ts";
import { MINUTE, SECOND, sleep, waitFor } from "../../../../drivers/wait.ts";
import type { Change } from "../../../report/reports.ts";
import { step } from "../../../run/context.ts";
import { type EksPlatform, VPC_ADDRESS } from "../platform.ts";
import type { SweepScope } from "../recovery/destroy-journal.ts";
import { terminateStandby } from "../stages/scaling-group.ts";
import {
  deleteOnce,
  findCandidates,
  isDeletedBeforeDestroy,
  type OwnedResources,
  ownedResourcesOf,
} from "./orphans.ts";

const SWEEP_TIMEOUT = 20 * MINUTE;
const SWEEP_INTERVAL = 15 * SECOND;

/** Finds and removes what belongs to the platform's cluster but not to its state. */
export class Sweeper {
  readonly #platform: EksPlatform;
  readonly #scope: SweepScope;

  constructor(platform: EksPlatform, scope: SweepScope) {
    this.#platform = platform;
    this.#scope = scope;
  }

  /** For the VPC and the cluster that the state holds now. */
  static async open(platform: EksPlatform): Promise<Sweeper> {
    const { recorded, state, identity } = platform;
    const own = state.resources.get(VPC_ADDRESS)?.id;
    const vpcId =
      recorded?.network.kind === "existing" ? recorded.network.vpcId : typeof own === "string" ? own : undefined;
    const clusterCreatedAt = (await platform.ownCluster())?.createdAt?.getTime();
    return new Sweeper(platform, { identity, vpcId, clusterCreatedAt });
  }

  async find(): Promise<OwnedResources> {
    const { aws, context } = this.#platform;
    const { vpcId, clusterCreatedAt } = this.#scope;
    const cluster = context.loaded.spec.name;
    const candidates = await findCandidates(aws, cluster);
    // Asked after the listing, so that nothing of a cluster that is created meanwhile is taken for a leftover.
    const live = await this.#platform.describeCluster();
    const found = ownedResourcesOf(candidates, { cluster, vpcId, clusterDeleted: live === undefined });
    const isAnother =
      live && (live.resourcesVpcConfig?.vpcId !== vpcId || live.createdAt?.getTime() !== clusterCreatedAt);
    if (isAnother) return { orphans: [], volumes: [], declared: found.declared };
    // With no VPC to go by, a name is too little to delete a load balancer on.
    return vpcId ? found : { ...found, orphans: [] };
  }

  /** Removes in waves until none of the chosen resources is left, and returns what is there then. */
  sweep(name: string, choose: (found: OwnedResources) => CloudResource[]): Promise<OwnedResources> {
    const { aws, context } = this.#platform;
    return step(context, name, ({ waiting, progress }) => {
      const wait = { what: "the cluster's resources to be deleted", timeoutMs: SWEEP_TIMEOUT, intervalMs: SECOND };
      return waitFor<OwnedResources>({ ...wait, signal: context.signal, onPending: waiting }, async () => {
        const found = await this.find();
        const chosen = choose(found);
        if (chosen.length === 0) return { done: found };
        const left = await deleteOnce(aws, chosen, (resource) => progress(`deleted ${resourceLabel(resource)}`));
        return { pending: left.map(resourceLabel).join(", ") || "AWS to confirm" };
      });
    });
  }

  /** Removes what must go before the engine starts. */
  async beforeDestroy(): Promise<void> {
    await terminateStandby(this.#platform, this.#platform.state.resources.keys());
    await this.sweep("Remove what the cluster's controllers left", ({ orphans }) =>
      orphans.filter(isDeletedBeforeDestroy),
    );
  }

  /** Keeps sweeping while the engine destroys: nodes leak interfaces as they end, and those would block the VPC. */
  async during(destroy: () => Promise<void>): Promise<void> {
    const { aws, context, destroyJournal } = this.#platform;
    destroyJournal.begin(this.#scope);
    const ended = new AbortController();
    const notify = (message: string): void => context.emit({ type: "notice", message });
    const sweeping = (async (): Promise<void> => {
      while (!ended.signal.aborted) {
        try {
          await deleteOnce(aws, (await this.find()).orphans, (resource) =>
            notify(`    deleted ${resourceLabel(resource)}`),
          );
        } catch (error) {
          notify(`Could not remove what the cluster left; trying again: ${messageOf(error)}`);
        }
        await sleep(SWEEP_INTERVAL, ended.signal).catch(() => undefined);
      }
    })();
    try {
      await destroy();
    } finally {
      ended.abort();
      await sweeping;
      if (!isStillRunning(this.#platform.dir)) destroyJournal.end();
    }
  }
}

export function volumeDeletion(stage: string, volume: CloudResource): Change {
  return { stage, layer: "infrastructure", action: "delete", address: resourceLabel(volume), note: "its data is lost" };
}

export function resourceLabel({ kind, id }: CloudResource): string {
  return `${kind} ${id.replace(/^arn:.*?:(loadbalancer|targetgroup)\//, "")}`;
}
