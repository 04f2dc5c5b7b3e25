import { isDeepStrictEqual } from "node:util";
import { vmSize } from "../../catalog/azure-vm-sizes.ts";
import { compareVersions, meetsVersion, minorOf } from "../../catalog/versions.ts";
import { replacementSize } from "../stages/size.ts";
import { type AksModel, type AksPool, allPools, isAutoscaled } from "./model.ts";
import { azurePoolId } from "./names.ts";
import type { AksObserved, ObservedPool, PoolState } from "./observed.ts";

/** One complete configuration, and what is done around it. */
export interface Move {
  model: AksModel;
  /** The first pool is emptied beforehand, since this rotates it. */
  drainsFirstPool?: boolean;
  /** These pools, which the Model no longer has, are emptied and then deleted. */
  retire?: Pick<ObservedPool, "id" | "name">[];
}

export interface AksStage {
  name: string;
  moves: Move[];
  /** The minor that the control plane goes to. */
  upgradesTo?: string;
  /** Pods are evicted, by us or by AKS. */
  evicts?: boolean;
}

/**
 * The way from what Azure holds to `goal`. It follows from what is observed alone, so a run that was killed gets the
 * rest of the same way. Pools are replaced before the upgrade, so that none is left trailing it.
 */
export function aksStages(goal: AksModel, previous: AksModel | undefined, observed: AksObserved): AksStage[] {
  const { cluster, pools: live = [] } = observed;
  const leaving = live.filter(({ id }) => !goal.pools.some((pool) => pool.id === id));
  if (!cluster) return [{ name: "infrastructure", moves: [{ model: goal, retire: leaving }] }];

  const kubernetes = heldVersion(goal.kubernetes, cluster.asked, cluster.running);
  const held = (pool: AksPool, seen: ObservedPool | undefined): AksPool => {
    const running = seen?.running?.version;
    return { ...pool, version: running ? heldVersion(kubernetes, seen.asked?.version, running) : kubernetes };
  };
  const pools = goal.pools.map((pool) =>
    held(
      pool,
      live.find(({ id }) => id === pool.id),
    ),
  );
  const firstPool = held(goal.firstPool, cluster.firstPool);
  const spare = leaving.filter(({ name }) => name !== firstPool.name);
  const replacements = pairUp(pools, live, spare);
  const oldShape = shapeToLeave(firstPool, cluster.firstPool);

  let model: AksModel = {
    ...goal,
    kubernetes,
    firstPool: { ...firstPool, ...oldShape },
    pools: pools.filter((pool) => !replacements.has(pool) || runs(pool, live)),
  };
  const stages: AksStage[] = [];
  const resized = withEditedSizes(model, previous, [cluster.firstPool, ...live]);
  stages.push({ name: "infrastructure", moves: [...(resized ? [{ model: resized }] : []), { model }] });

  const drain = (name: string): void => {
    const retire = leaving.filter((old) => old.name === name);
    stages.push({ name: `drain-pool-${name}`, evicts: true, moves: [{ model, retire }] });
  };
  for (const [pool, old] of replacements) {
    if (!model.pools.includes(pool)) {
      model = { ...model, pools: [...model.pools, { ...pool, startSize: sizeAfter(pool, old) }] };
      stages.push({ name: `new-pool-${pool.name}`, moves: [{ model }] });
    }
    drain(old.name);
  }
  const replaced = [...replacements.values()].map(({ name }) => name);
  const removed = new Set(leaving.map(({ name }) => name).filter((name) => !replaced.includes(name)));
  if (oldShape) {
    const { name } = firstPool;
    // The provider's rotation drains nothing, so the pods wait it out on a system pool of our own. Both pools have a
    // fixed size meanwhile: an autoscaler would shrink the emptied one, and leave no room to come back to.
    const nodes = sizeAfter(firstPool, cluster.firstPool);
    const rotated = { ...firstPool, size: { min: nodes, max: nodes } };
    const temporary = { ...rotated, id: azurePoolId(firstPool), version: kubernetes };
    const withTemporary = { ...model, pools: [...model.pools, temporary] };
    const retire = [temporary, ...leaving.filter((old) => old.name === name && old.id !== temporary.id)];
    const back: Move = { model: { ...model, firstPool: rotated }, retire };
    model = { ...model, firstPool };
    removed.delete(name);
    stages.push(
      { name: `new-pool-${name}`, moves: [{ model: withTemporary }] },
      {
        name: `rotate-pool-${name}`,
        evicts: true,
        moves: [{ model: { ...withTemporary, firstPool: rotated }, drainsFirstPool: true }],
      },
      { name: `drain-pool-${name}`, evicts: true, moves: isAutoscaled(firstPool) ? [back, { model }] : [back] },
    );
  }
  for (const name of removed) drain(name);
  return [...stages, ...upgrade(model, goal.kubernetes)];
}

/** An object alone proves nothing: it may only have been made to look for the pool, or have failed to make it. */
function runs(pool: AksPool, live: readonly ObservedPool[]): boolean {
  return live.some(({ id, running }) => id === pool.id && running);
}

/** The version to ask for now: what runs, or the next step if Azure has already been sent on its way to it. */
function heldVersion(goal: string, asked: string | undefined, running: string): string {
  if (meetsVersion(goal, running)) return goal;
  if (asked === undefined) return running;
  const underWay = compareVersions(asked, running) > 0 && minorOf(asked) <= minorOf(goal);
  return underWay || meetsVersion(asked, running) ? asked : running;
}

/** Each new pool that takes over from an old one: of the same name, or the only one that comes for the only one that goes. */
function pairUp(
  pools: readonly AksPool[],
  live: readonly ObservedPool[],
  leaving: readonly ObservedPool[],
): Map<AksPool, ObservedPool> {
  const pairs = new Map<AksPool, ObservedPool>();
  const serving = leaving.filter(({ running }) => running);
  for (const pool of pools) {
    const old = serving.find(({ name }) => name === pool.name);
    if (old) pairs.set(pool, old);
  }
  const [coming, ...moreComing] = pools.filter((pool) => !pairs.has(pool) && !runs(pool, live));
  const [going, ...moreGoing] = serving.filter((old) => ![...pairs.values()].includes(old));
  if (coming && going && moreComing.length + moreGoing.length === 0) pairs.set(coming, going);
  return pairs;
}

function sizeAfter(pool: AksPool, { running }: ObservedPool): number {
  const needed = running ? replacementSize(running.nodes, vmSize(running.vmSize), vmSize(pool.vmSize)) : 0;
  return Math.min(pool.size.max, Math.max(pool.startSize, needed));
}

/** The first pool's present shape, if it must be rotated and the rotation has not been asked for yet. */
function shapeToLeave(pool: AksPool, { asked, running }: ObservedPool): Partial<AksPool> | undefined {
  const fits = (state: PoolState): boolean =>
    state.vmSize.toLowerCase() === pool.vmSize.toLowerCase() &&
    state.zones.toSorted().join() === pool.zones.join() &&
    state.taints.length === pool.taints.length &&
    (pool.diskGb ?? state.diskGb) === state.diskGb &&
    (pool.maxPods ?? state.maxPods) === state.maxPods;
  // Azure reports its defaults for what no patch sets, so patches are compared with what was asked.
  const samePatches = !asked || isDeepStrictEqual(asked.patched ?? {}, pool.patched ?? {});
  if (!running || (samePatches && (fits(running) || (asked && fits(asked))))) return undefined;
  const { vmSize: size, zones, taints, diskGb, maxPods } = running;
  return {
    vmSize: size,
    zones,
    taints,
    diskGb: pool.diskGb && diskGb,
    maxPods: pool.maxPods && maxPods,
    patched: (asked ?? pool).patched,
  };
}

/** AKS takes no node count while it autoscales, so a pool whose `desired` was edited is fixed at it for one move. */
function withEditedSizes(
  model: AksModel,
  previous: AksModel | undefined,
  live: readonly ObservedPool[],
): AksModel | undefined {
  const edited = (pool: AksPool): boolean => {
    const before = previous && allPools(previous).find(({ id }) => id === pool.id);
    const nodes = live.find(({ id }) => id === pool.id)?.running?.nodes;
    const { desired } = pool.size;
    if (!before || nodes === undefined || desired === undefined || !isAutoscaled(pool)) return false;
    return desired !== before.size.desired && desired !== nodes;
  };
  const fixed = (pool: AksPool): AksPool => {
    const nodes = pool.size.desired ?? pool.size.min;
    return edited(pool) ? { ...pool, size: { min: nodes, max: nodes } } : pool;
  };
  if (!allPools(model).some(edited)) return undefined;
  return { ...model, firstPool: fixed(model.firstPool), pools: model.pools.map(fixed) };
}

/** One minor at a time: the control plane, then each pool. Pools that trail the control plane catch up first. */
function upgrade(start: AksModel, goal: string): AksStage[] {
  const stages: AksStage[] = [];
  let model = start;
  const movePools = (version: string): void => {
    for (const { id, name } of allPools(model).filter((pool) => !meetsVersion(version, pool.version))) {
      const moved = (pool: AksPool): AksPool => (pool.id === id ? { ...pool, version } : pool);
      model = { ...model, firstPool: moved(model.firstPool), pools: model.pools.map(moved) };
      stages.push({ name: `pool-${name}-${version}`, evicts: true, moves: [{ model }] });
    }
  };
  movePools(start.kubernetes);
  while (!meetsVersion(goal, model.kubernetes) && minorOf(goal) >= minorOf(model.kubernetes)) {
    const minor = Math.min(minorOf(model.kubernetes) + 1, minorOf(goal));
    const version = minor === minorOf(goal) ? goal : `1.${minor}`;
    model = { ...model, kubernetes: version };
    stages.push({ name: `control-plane-${version}`, upgradesTo: `1.${minor}`, moves: [{ model }] });
    movePools(version);
  }
  return stages;
}
