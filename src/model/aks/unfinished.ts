import { compareVersions } from "../../kubernetes/versions.ts";
import { type AksModel, type AksPool, allPools } from "./model.ts";
import type { AksObserved, ObservedPool } from "./observed.ts";
import type { AksStage, UnfinishedPool } from "./stages.ts";

// Azure reports the version and the count that a pool was asked for, even after the operation has failed. The provider
// does not read `provisioningState`, so it calls such a pool ready and never retries. Only the nodes tell.

export interface Kubelet {
  /** Azure's name for the node's pool. */
  pool: string;
  version: string;
}

export function runningPool({ cluster, pools = [] }: AksObserved, id: string): ObservedPool["running"] {
  return [cluster?.firstPool, ...pools].find((pool) => pool?.id === id)?.running;
}

/** `count` is Azure's. Undefined if the nodes are what the pool says. */
export function unfinishedPool(pool: AksPool, count: number, kubelets: readonly Kubelet[]): UnfinishedPool | undefined {
  const own = kubelets.filter((kubelet) => kubelet.pool === pool.id);
  const outdated = own.filter(({ version }) => compareVersions(version, pool.version) < 0).length;
  // Nodes above the minimum come and go with the autoscaler, and Spot nodes with Azure's spare capacity.
  const missing = pool.capacity === "spot" ? 0 : Math.max(0, Math.min(count, pool.size.min) - own.length);
  return outdated + missing > 0 ? { id: pool.id, outdated, missing } : undefined;
}

/** A stage for each pool of `model` whose creation, scaling or upgrade is unfinished. */
export function resumingStages(model: AksModel, observed: AksObserved, kubelets: readonly Kubelet[]): AksStage[] {
  return allPools(model).flatMap((pool) => {
    const running = runningPool(observed, pool.id);
    const isRotating = pool === model.firstPool && observed.cluster?.fallbackPool !== undefined;
    const resumes = running && !isRotating && unfinishedPool(pool, running.nodes, kubelets);
    if (!resumes) return [];
    const drains = resumes.outdated > 0 ? [pool.id] : [];
    return [{ name: `resume-pool-${pool.name}`, drains, steps: [{ model, resumes }] }];
  });
}
