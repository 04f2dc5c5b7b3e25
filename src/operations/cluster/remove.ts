import { objectAddress } from "../../catalog/kubernetes-objects.ts";
import { platformOf } from "../../catalog/labels.ts";
import { INGRESSES, SERVICES } from "../../drivers/kubernetes/kinds.ts";
import { MINUTE, waitFor } from "../../drivers/wait.ts";
import { type Context, type Step, step } from "../context.ts";
import { mapParallel } from "../parallel.ts";
import type { Change, Leftover } from "../reports.ts";
import type { ClusterAccess } from "../target.ts";
import { prune } from "./apply.ts";
import { ownReleases } from "./charts/survey.ts";
import { deleteInventory, objectKey, readInventory, writeInventory } from "./inventory.ts";
import { holdsData, type Leaving, leavingChanges, sortOutLeaving } from "./leaving.ts";
import { awaitGone, controllerRuns, deleteObject, isPrunable } from "./objects/delete.ts";
import { listOurs } from "./objects/survey.ts";
import { addressOf, type Entrance, isEntrance } from "./routes/entrances.ts";

const BALANCER_TIMEOUT = 10 * MINUTE;

interface Removal extends Leaving {
  /** They go first, while the controllers that made their load balancers still run. */
  entrances: Entrance[];
}

export async function planClusterRemoval(context: Context, cluster: ClusterAccess): Promise<Change[]> {
  const removal = await findRemoval(context, cluster);
  const entrances = removal.entrances.map((entrance): Change => {
    const release = entrance.metadata.annotations?.["meta.helm.sh/release-name"];
    const ours =
      platformOf(entrance) === context.loaded.spec.name || removal.releases.some(({ name }) => name === release);
    const note = "not in the spec, but its load balancer would outlive the cluster";
    return {
      stage: "workloads",
      layer: "workloads",
      action: "delete",
      address: objectAddress(entrance),
      ...(!ours && { note }),
    };
  });
  return [...entrances, ...leavingChanges(removal)];
}

/** Removes the routes and waits until their load balancers are gone; then workloads; then charts. Lists what it kept. */
export async function removeCluster(context: Context, cluster: ClusterAccess): Promise<Leftover[]> {
  const { client } = cluster;
  const platform = context.loaded.spec.name;
  const removal = await findRemoval(context, cluster);
  if (removal.entrances.length > 0)
    await step(context, "Remove routes and load balancers", (progress) =>
      removeEntrances(context, cluster, progress, removal.entrances),
    );
  await prune(context, cluster, removal);
  const { kept } = removal;
  if (kept.length === 0) await deleteInventory(client, platform);
  else
    await writeInventory(client, platform, {
      objects: kept.flatMap(({ object }) => object ?? []),
      releases: kept.flatMap(({ release }) => release ?? []),
    });
  return kept.map(({ address, reason, object }) => ({
    kind: object?.kind ?? "Helm release",
    id: address,
    kept: reason,
  }));
}

async function findRemoval(context: Context, { client, profile }: ClusterAccess): Promise<Removal> {
  const platform = context.loaded.spec.name;
  const inventory = (await readInventory(client, platform)) ?? { objects: [], releases: [] };
  const [ours, releases] = await Promise.all([
    listOurs(client, platform, inventory.objects),
    ownReleases(client, platform, inventory.releases),
  ]);
  const all = inventory.objects.flatMap((head) => ours.get(objectKey(head)) ?? []);
  const objects = all.filter((object) => !isEntrance(object));
  const keepVolumes = !context.permissions.deleteVolumes;
  if (!profile.owned) {
    const entrances = all.flatMap((object) => (isEntrance(object) ? [object] : []));
    return { ...(await sortOutLeaving(client, platform, { objects, releases }, { keepVolumes })), entrances };
  }
  const entrances = (await Promise.all([client.list(INGRESSES), client.list(SERVICES)])).flat().filter(isEntrance);
  // Namespaces end with the cluster. Deleting them first would only take time, and delete the volumes of their claims.
  const going = objects.filter(
    (object) => isPrunable(object) && object.kind !== "Namespace" && !(keepVolumes && holdsData(object)),
  );
  return { objects: going, releases, kept: [], entrances };
}

async function removeEntrances(
  context: Context,
  { client, profile, balancers }: ClusterAccess,
  progress: Step,
  entrances: readonly Entrance[],
): Promise<void> {
  await mapParallel(entrances, (entrance) => deleteObject(client, entrance));
  if (!(await awaitGone(context, client, progress, entrances, profile.owned ? "while-tended" : "always"))) {
    const message = "The load balancer controller cannot delete its load balancers; they will be found by their tags.";
    return context.emit({ type: "notice", message });
  }
  // Elsewhere, a load balancer may rightly stay for others' Ingresses in its group.
  if (!balancers || !profile.owned) return;
  const addresses = entrances.flatMap((entrance) => addressOf(entrance)?.toLowerCase() ?? []);
  const wait = {
    what: "the load balancers to be deleted",
    timeoutMs: BALANCER_TIMEOUT,
    intervalMs: 500,
    signal: context.signal,
    onPending: progress.waiting,
  };
  await waitFor<true>(wait, async () => {
    const left = (await balancers.addresses()).filter((address) => addresses.includes(address.toLowerCase()));
    return left.length === 0 || !(await controllerRuns(client))
      ? { done: true }
      : { pending: `${left.join(", ")} to be deleted` };
  });
}
