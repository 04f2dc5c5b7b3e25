import { AGENT_POOL_LABEL } from "../../../catalog/aks.ts";
import { type AzureKind, azureKind, PAUSED, RECONCILE_REQUEST } from "../../../catalog/crossplane.ts";
import { SlipwayError } from "../../../diagnostics/error.ts";
import { NODES } from "../../../drivers/kubernetes/kinds.ts";
import { type KubeObject, objectAddress } from "../../../kubernetes/objects.ts";
import { type AksModel, type AksPool, allPools, isAutoscaled } from "../../../model/aks/model.ts";
import { poolObjectName } from "../../../model/aks/names.ts";
import type { AksObserved } from "../../../model/aks/observed.ts";
import type { AksStep } from "../../../model/aks/stages.ts";
import { type AzureResource, azureResources } from "../../../render/aks/resources.ts";
import { tryApply } from "../../cluster/objects/diff.ts";
import { takeOverManualFields } from "../../cluster/objects/manual-edits.ts";
import { step } from "../../run/context.ts";
import { uncordonNodes } from "../../upgrade/cordon.ts";
import { drainNodes } from "../../upgrade/drain.ts";
import type { ClusterAccess } from "../target.ts";
import { sameObject } from "./adopt.ts";
import { AsyncFailures } from "./async-failures.ts";
import { annotate, awaitResources, deleteResources, untilSettled } from "./await-resources.ts";
import type { ManagementCluster } from "./management.ts";
import { observe } from "./observe.ts";
import { awaitPool, nodesOf, poolResource, requestUpdate, resumePool } from "./pools.ts";
import { exists, isPaused, isUpgradeStopped, pendingOf, reported, requested } from "./state.ts";

export type OpenCluster = () => Promise<ClusterAccess | undefined>;

/** References would order most of this by themselves, but only by failing and backing off. */
const WAVES: readonly (readonly [string, ...AzureKind[]])[] = [
  ["the resource group", "ResourceGroup"],
  ["the network and the identity", "VirtualNetwork", "UserAssignedIdentity"],
  ["the subnet", "Subnet"],
  ["the identity's role on the subnet", "RoleAssignment"],
  ["the cluster", "KubernetesCluster"],
  ["the node pools", "KubernetesClusterNodePool"],
];

/** Brings Azure to the move's Model, waits for its nodes, and retires the pools that it leaves behind. */
export async function applyAksStep(
  management: ManagementCluster,
  openCluster: OpenCluster,
  move: AksStep,
): Promise<void> {
  const failures = new AsyncFailures(management);
  try {
    await applyMove(management, openCluster, move, failures);
  } finally {
    failures.stop();
  }
}

async function applyMove(
  management: ManagementCluster,
  openCluster: OpenCluster,
  { model, drainsFirstPool, retire = [], resumes }: AksStep,
  failures: AsyncFailures,
): Promise<void> {
  const { context, client } = management;
  const requireCluster = async (): Promise<ClusterAccess> => {
    const cluster = await openCluster();
    if (cluster) return cluster;
    throw new SlipwayError(`Crossplane reports the cluster ${model.name}, but has written no kubeconfig for it.`, {
      fix: "Run `slipway up` again.",
    });
  };
  const readyPool = async (cluster: ClusterAccess, pool: AksPool, count: number): Promise<void> => {
    await uncordonNodes(context, cluster, nodesOf(pool).selector);
    await awaitPool(management, cluster, { model, pool, count, failures });
  };
  if (drainsFirstPool) {
    const cluster = await requireCluster();
    for (const pool of model.pools) await readyPool(cluster, pool, pool.size.min);
    const size = observe(model.name, await management.resources()).cluster?.firstPool.running?.nodes ?? 0;
    await drainNodes(context, cluster, { ...nodesOf(model.firstPool), size });
  }
  const before = observe(model.name, await management.resources());
  await releaseFallbackPool(management, model, before);
  const resumed = allPools(model).find(({ id }) => id === resumes?.id);
  if (resumed) await resumePool(management, await requireCluster(), { model, pool: resumed, failures });
  const touched = await converge(management, model, failures);
  const cluster = await requireCluster();
  for (const pool of allPools(model)) {
    const running = [before.cluster?.firstPool, ...(before.pools ?? [])].find((one) => one?.id === pool.id)?.running;
    const changed = pool === resumed || touched.map(objectAddress).includes(objectAddress(poolResource(model, pool)));
    // A cluster starts its first pool at the minimum.
    const count = running || pool === model.firstPool || !isAutoscaled(pool) ? pool.size.min : pool.startSize;
    if (changed || retire.length > 0) await readyPool(cluster, pool, count);
    else await uncordonNodes(context, cluster, nodesOf(pool).selector);
  }
  for (const pool of retire) {
    const name = { namespace: model.namespace, name: poolObjectName(model.name, pool.id) };
    const live = await client.get(azureKind("KubernetesClusterNodePool"), name);
    if (!live) continue;
    // Azure counts the instances of a failed pool too. If every node names its pool, those never joined.
    const unlabelled = await cluster.client.list(NODES, { labelSelector: `!${AGENT_POOL_LABEL}` });
    const size = unlabelled.length > 0 ? (observe(model.name, [live]).pools?.[0]?.running?.nodes ?? 0) : 0;
    await drainNodes(context, cluster, { ...nodesOf(pool), size });
    await step(context, `Delete the pool ${pool.id}`, (progress) => deleteResources(management, progress, [live]));
  }
}

/** The provider resumes a failed rotation only if the system pool that it falls back to is its own. */
async function releaseFallbackPool(
  management: ManagementCluster,
  { name, namespace }: AksModel,
  { cluster, pools = [] }: AksObserved,
): Promise<void> {
  const ours = pools.find(({ id, name: pool }) => id === cluster?.fallbackPool && pool === cluster.firstPool.name);
  if (!ours) return;
  const head = {
    ...azureKind("KubernetesClusterNodePool"),
    metadata: { namespace, name: poolObjectName(name, ours.id) },
  };
  await step(management.context, `Make ${ours.id} a user pool`, async (progress) => {
    await management.client.patch(head, head.metadata, { spec: { forProvider: { mode: "User" } } });
    await awaitResources(management, progress, [head], (live) =>
      reported(live, "mode") === "User" ? undefined : "Azure is changing mode",
    );
  });
}

/** Applies what differs, wave by wave, and waits until Azure holds it. Gives the resources that were not so before. */
export async function converge(
  management: ManagementCluster,
  model: AksModel,
  failures?: AsyncFailures,
): Promise<AzureResource[]> {
  const touched: AzureResource[] = [];
  let resources = await management.resources();
  for (const [what, ...kinds] of WAVES) {
    const { grant } = observe(model.name, resources);
    const wanted = azureResources({ ...model, grant }).filter(({ kind }) => kinds.includes(kind));
    const states = wanted.map((desired) => ({ desired, live: resources.find((other) => sameObject(other, desired)) }));
    const stale = await Promise.all(states.map(({ desired, live }) => needsWork(management, desired, live)));
    const open = states.filter((_state, index) => stale[index]);
    if (open.length === 0) continue;
    await step(management.context, `Apply ${what}`, async (progress) => {
      for (const { desired, live } of open) {
        await failures?.watch(desired);
        if (live && mustBeReplaced(desired, live)) await deleteResources(management, progress, [live]);
        else if (live) await takeOverManualFields(management.client, live);
        await management.client.apply(desired, { strict: true });
        if (live && isUpgradeStopped(live)) await requestUpdate(management, live);
        // One that has been failing may have backed off for minutes.
        if (live)
          await annotate(management, desired, { [PAUSED]: null, [RECONCILE_REQUEST]: new Date().toISOString() });
      }
      const applied = open.map(({ desired }) => desired);
      await awaitResources(management, progress, applied, untilSettled, failures);
      touched.push(...applied);
    });
    resources = await management.resources();
  }
  return touched;
}

async function needsWork(
  { client }: ManagementCluster,
  desired: KubeObject,
  live: KubeObject | undefined,
): Promise<boolean> {
  if (!live || !exists(live) || isPaused(live) || live.metadata.deletionTimestamp || pendingOf(live)) return true;
  const outcome = await tryApply(client, { desired, live });
  return !Array.isArray(outcome) || outcome.length > 0;
}

/** A deletion cannot be called off, and no field of a role assignment can change. */
export function mustBeReplaced(desired: KubeObject, live: KubeObject): boolean {
  if (live.metadata.deletionTimestamp) return true;
  const differs = (field: string): boolean =>
    requested(live, field) !== undefined && requested(live, field) !== requested(desired, field);
  return desired.kind === "RoleAssignment" && ["scope", "principalId", "name"].some(differs);
}
