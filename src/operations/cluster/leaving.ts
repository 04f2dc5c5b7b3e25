import { CHARTS } from "../../catalog/charts.ts";
import { type KubeObject, objectAddress } from "../../catalog/kubernetes-objects.ts";
import { CHART_ANNOTATION, platformOf } from "../../catalog/labels.ts";
import { firstOf } from "../../diagnostics/words.ts";
import type { StoredRelease } from "../../drivers/helm/releases.ts";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import { mapParallel } from "../parallel.ts";
import type { Change } from "../reports.ts";
import { dependantsOf } from "./charts/provided.ts";
import { objectKey, releaseAddress } from "./inventory.ts";
import { isPrunable } from "./objects/delete.ts";

/** What is to go, and what must stay although it is ours and no longer wanted. */
export interface Leaving {
  objects: KubeObject[];
  releases: StoredRelease[];
  kept: { address: string; reason: string; object?: KubeObject; release?: StoredRelease }[];
}

const SYSTEM_NAMESPACES = ["default", "kube-system", "kube-public", "kube-node-lease"];
/** Records of what is going on, which mean nothing by themselves. */
const PASSING_KINDS = ["Event", "Lease", "PodMetrics", "Endpoints", "EndpointSlice"];
const IN_EVERY_NAMESPACE = /^(ServiceAccount\/.*\/default|ConfigMap\/.*\/(kube-root-ca\.crt|istio-ca-root-cert))$/;

export function holdsData({ kind }: KubeObject): boolean {
  return kind === "PersistentVolumeClaim" || kind === "PersistentVolume";
}

/** Spares whatever others depend on: a controller that serves their objects, a namespace that holds them. */
export async function sortOutLeaving(
  client: KubeClient,
  platform: string,
  stale: Pick<Leaving, "objects" | "releases">,
  options: { keepVolumes: boolean; replaced?: (release: StoredRelease) => boolean },
): Promise<Leaving> {
  const leaving: Leaving = { objects: [], releases: [], kept: [] };
  for (const release of stale.releases) {
    const dependants = options.replaced?.(release) ? [] : await dependantsOf(client, platform, release);
    if (dependants.length === 0) leaving.releases.push(release);
    else
      leaving.kept.push({
        address: releaseAddress(release),
        reason: `${firstOf(dependants)} of others still needs it`,
        release,
      });
  }
  const keep = (object: KubeObject, reason: string): void =>
    void leaving.kept.push({ address: objectAddress(object), reason, object });
  const namespaces: KubeObject[] = [];
  for (const object of stale.objects.filter(isPrunable)) {
    const chart = object.metadata.annotations?.[CHART_ANNOTATION];
    if (leaving.kept.some(({ release }) => release && release.name === chart)) keep(object, `the chart ${chart} stays`);
    else if (options.keepVolumes && holdsData(object)) keep(object, "it holds data; --delete-volumes deletes it");
    else if (object.kind !== "Namespace") leaving.objects.push(object);
    else if (!SYSTEM_NAMESPACES.includes(object.metadata.name)) namespaces.push(object);
  }
  for (const namespace of namespaces) {
    const staying = await stayingIn(client, platform, namespace.metadata.name, leaving);
    if (staying.length === 0) leaving.objects.push(namespace);
    else keep(namespace, `it still holds ${firstOf(staying)}`);
  }
  return leaving;
}

export function leavingChanges({ objects, releases }: Pick<Leaving, "objects" | "releases">): Change[] {
  return [
    ...objects.map((object): Change => {
      const what =
        object.kind === "Namespace"
          ? "everything in the namespace is deleted with it"
          : holdsData(object) && "the volume's contents are deleted";
      return {
        stage: "workloads",
        layer: "workloads",
        action: "delete",
        address: objectAddress(object),
        ...(what && { note: `data loss: ${what}` }),
      };
    }),
    ...releases.toReversed().map((release): Change => {
      const claims = /^kind: "?PersistentVolumeClaim/m.test(release.manifest);
      return {
        stage: "charts",
        layer: "charts",
        action: "delete",
        address: releaseAddress(release),
        ...(claims && { note: "data loss: its volume claims are deleted" }),
      };
    }),
  ];
}

/** What a namespace would still hold after everything that is leaving has gone. */
async function stayingIn(client: KubeClient, platform: string, namespace: string, leaving: Leaving): Promise<string[]> {
  const { resources, unread } = await client.discovery.all();
  const going = new Set(leaving.objects.map(objectKey));
  const kept = new Set(leaving.kept.flatMap(({ object }) => (object ? [objectKey(object)] : [])));
  const releases = leaving.releases.filter((release) => release.namespace === namespace).map(({ name }) => name);
  const builtIn = Object.values(CHARTS).some((pin) => pin.namespace === namespace && releases.includes(pin.chart));
  const stays = (object: KubeObject): boolean => {
    const { ownerReferences, deletionTimestamp, annotations } = object.metadata;
    if (kept.has(objectKey(object))) return true;
    if (going.has(objectKey(object)) || ownerReferences?.length || deletionTimestamp) return false;
    if (releases.includes(annotations?.["meta.helm.sh/release-name"] ?? "")) return false;
    // A built-in controller keeps its webhook's certificate and its account key in its own namespace.
    if (builtIn && object.kind === "Secret" && /-(webhook-ca|admission|letsencrypt)$/.test(object.metadata.name))
      return false;
    return (holdsData(object) || platformOf(object) !== platform) && !IN_EVERY_NAMESPACE.test(objectAddress(object));
  };
  const kinds = resources.filter(
    ({ kind, namespaced, verbs }) => namespaced && verbs.includes("list") && !PASSING_KINDS.includes(kind),
  );
  const lists = await mapParallel(kinds, async (kind) => {
    try {
      return (await client.list(kind, { namespace, metadataOnly: true })).filter(stays).map(objectAddress);
    } catch (error) {
      if (hasStatus(error, 403)) return [`objects of kind ${kind.kind}, which you may not list`];
      throw error;
    }
  });
  return [
    ...lists.flat(),
    ...unread
      .filter((api) => !api.includes("metrics.k8s.io"))
      .map((api) => `whatever ${api} has, which cannot be read`),
  ];
}
