import { isDeepStrictEqual } from "node:util";
import { SlipwayError } from "../../../../diagnostics/error.ts";
import type { Pool } from "../../../../model/eks/model.ts";
import type { ModelStage } from "../../../../model/eks/stages.ts";
import { POOL_ID_LABEL } from "../../../../model/pools.ts";
import { renderCluster } from "../../../../render/cluster.ts";
import { applyCluster } from "../../../cluster/apply.ts";
import { requireLock } from "../../../cluster/lease.ts";
import type { Change } from "../../../report/reports.ts";
import { awaitNodes } from "../../../upgrade/await-nodes.ts";
import { disableScaleDown, enableScaleDown, uncordonNodes } from "../../../upgrade/cordon.ts";
import { drainNodes } from "../../../upgrade/drain.ts";
import { openHealthGate } from "../../../upgrade/health-gate.ts";
import { requirePreflight } from "../../../upgrade/preflight.ts";
import type { ClusterAccess } from "../../target.ts";
import { observePools } from "../observe/cluster.ts";
import type { EksPlatform } from "../platform.ts";
import { applyModel } from "./apply.ts";
import { drainScope } from "./drain-scope.ts";
import { blockDrift, karpenterSettings, rollKarpenter } from "./karpenter.ts";
import { instancesOf, scalingGroupOf } from "./scaling-group.ts";
import { nodesOf, rollSelfManaged } from "./self-managed.ts";
import { shrinkPool } from "./shrink.ts";

export interface PlannedStage extends ModelStage {
  changes: Change[];
  /** The pools whose nodes it replaces within their groups. */
  rolls: Pool[];
}

/** Applies the stages of a change to a running cluster, each between its preflight and the health gate. */
export class StageRunner {
  readonly #platform: EksPlatform;
  readonly #cluster: () => Promise<ClusterAccess | undefined>;
  #gate: (() => Promise<void>) | undefined;

  constructor(platform: EksPlatform, cluster: () => Promise<ClusterAccess | undefined>) {
    this.#platform = platform;
    this.#cluster = cluster;
  }

  async run(stage: PlannedStage): Promise<void> {
    const { context } = this.#platform;
    const { work, model } = stage;
    requireLock(context);
    if (stage.changes.length === 0) return this.#apply(stage);
    const before = await this.#connect();
    const kubernetes = work.kind === "control-plane" ? model.cluster.version : undefined;
    await requirePreflight(context, before, { kubernetes, drains: drainScope([stage]) });
    this.#gate ??= await openHealthGate(context, before);
    if (model.karpenter) await blockDrift(before.client, model.name);
    if (stage.removed.length > 0) await this.#empty(stage, before);
    if (work.kind === "shrink") {
      // The same edit may lower the replicas that needed the room.
      await applyCluster(context, before);
      await shrinkPool(this.#platform, before, work.pool, work.to);
    }
    await this.#apply(stage);

    const after = await this.#connect();
    if (work.kind === "add") {
      await this.#awaitPool(stage, work.pool, after);
      if (work.replaces.length > 0) await disableScaleDown(after.client, selectorOf([work.pool]));
    }
    for (const pool of stage.rolls) if (!pool.managed) await rollSelfManaged(this.#platform, after, pool);
    if (work.kind === "karpenter") {
      const settings = karpenterSettings(renderCluster(context.loaded, after.profile).objects);
      await rollKarpenter(context, after, { platform: model.name, kubernetes: model.cluster.version, settings });
    }
    await this.#gate();
  }

  async #apply({ name, model, changes, work }: PlannedStage): Promise<void> {
    try {
      await applyModel(this.#platform, model, name, changes);
    } catch (error) {
      if (work.kind !== "add" || work.replaces.length === 0 || !(error instanceof SlipwayError)) throw error;
      throw new SlipwayError(
        `The new nodes of pool ${work.pool.name} did not come up; the old ones still serve. ${error.message}`,
        {
          detail: error.detail,
          fix: "Mend the pool and run `slipway up` again; or put the spec back and run it, which removes the new pool.",
          cause: error,
        },
      );
    }
  }

  async #empty(stage: PlannedStage, cluster: ClusterAccess): Promise<void> {
    const { context } = this.#platform;
    const { model, removed, work } = stage;
    const named = model.pools.filter(({ name }) => removed.some((old) => old.name === name));
    const replacements = named.length > 0 ? named : model.pools;
    await uncordonNodes(context, cluster, selectorOf(replacements));
    if (work.kind === "drain") {
      for (const pool of replacements) await this.#awaitPool(stage, pool, cluster);
      await disableScaleDown(cluster.client, selectorOf(replacements));
      // Pods that ask for the old pool's name or labels, or do not tolerate the new taints, could go nowhere.
      const alike = (old: Pool): boolean =>
        replacements.some((pool) => isDeepStrictEqual(placement(pool), placement(old)));
      if (!removed.every(alike)) await applyCluster(context, cluster);
    }
    const pool = [...new Set(removed.map(({ name }) => name))].join(", ");
    const instances = async (): Promise<string[]> =>
      (await Promise.all(removed.map((old) => scalingGroupOf(this.#platform, old))))
        .flatMap(instancesOf)
        .map(({ id }) => id);
    await drainNodes(context, cluster, { pool, instances });
    await enableScaleDown(cluster.client, selectorOf(model.pools));
  }

  #awaitPool({ model }: PlannedStage, pool: Pool, cluster: ClusterAccess): Promise<void> {
    const { aws, context } = this.#platform;
    const count = async (): Promise<number> =>
      (await observePools(aws, { ...model, pools: [pool] }))[pool.id]?.size ?? 0;
    return awaitNodes(context, cluster, { ...nodesOf(pool), count });
  }

  async #connect(): Promise<ClusterAccess> {
    const cluster = await this.#cluster();
    if (cluster) return cluster;
    throw new SlipwayError("The cluster is not running, so the change cannot go on.", {
      fix: "Run `slipway status` to see its state, then `slipway up` again.",
    });
  }
}

function placement({ name, labels, taints }: Pool): unknown {
  return [name, labels, taints.map(({ key, value, effect }) => [key, value, effect])];
}

export function selectorOf(pools: readonly Pool[]): string {
  return `${POOL_ID_LABEL} in (${pools.map(({ id }) => id).join(",")})`;
}
