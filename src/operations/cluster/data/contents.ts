import { CHARTS } from "../../../catalog/charts.ts";
import { itemsOf, textOf, valueAt } from "../../../collections/fields.ts";
import { mapParallel } from "../../../collections/parallel.ts";
import { firstOf } from "../../../diagnostics/words.ts";
import type { ReleaseName } from "../../../drivers/helm/releases.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { hasStatus } from "../../../drivers/kubernetes/transport.ts";
import { platformOf } from "../../../kubernetes/labels.ts";
import { type KubeObject, type ObjectHead, objectAddress } from "../../../kubernetes/objects.ts";
import type { KeptObject } from "./decide.ts";
import { isCrd, isEphemeral, isVolume } from "./kinds.ts";

/** What a run does to the objects inside a Namespace, or of a CRD's kind. */
export interface Fates {
  platform: string;
  uninstalled: readonly ReleaseName[];
  goes(object: ObjectHead): boolean;
  isKept(object: ObjectHead): boolean;
}

/** Records of what is going on, which mean nothing by themselves. */
const PASSING_KINDS = ["Event", "Lease", "PodMetrics", "Endpoints", "EndpointSlice"];
const IN_EVERY_NAMESPACE = /^(ServiceAccount\/.*\/default|ConfigMap\/.*\/(kube-root-ca\.crt|istio-ca-root-cert))$/;

/** Those of the Namespaces and CRDs whose deletion would take an object with it that is to stay. */
export async function notEmpty(
  client: KubeClient,
  objects: readonly KubeObject[],
  fates: Fates,
): Promise<KeptObject[]> {
  const kept: KeptObject[] = [];
  for (const object of objects) {
    const staying = await (isCrd(object) ? stayingOfKind : stayingInNamespace)(client, object, fates);
    if (staying.length > 0) kept.push({ object, reason: `it still holds ${firstOf(staying)}` });
  }
  return kept;
}

async function stayingOfKind(client: KubeClient, crd: KubeObject, { goes }: Fates): Promise<string[]> {
  const spec = (await client.get(crd, crd.metadata))?.spec;
  if (!spec) return [];
  const version = itemsOf(valueAt(spec, "versions")).find((one) => valueAt(one, "served") === true);
  if (!version) return ["whatever is stored of its kind, which it does not serve"];
  const kind = {
    apiVersion: `${valueAt(spec, "group")}/${valueAt(version, "name")}`,
    kind: textOf(valueAt(spec, "names", "kind")) ?? "",
  };
  const objects = await client.list(kind, { metadataOnly: true });
  return objects.filter((object) => !goes(object) && !object.metadata.deletionTimestamp).map(objectAddress);
}

async function stayingInNamespace(
  client: KubeClient,
  { metadata: { name: namespace } }: KubeObject,
  fates: Fates,
): Promise<string[]> {
  const { resources, unread } = await client.discovery.all();
  const builtIn = Object.values(CHARTS).some(
    (pin) =>
      pin.namespace === namespace &&
      fates.uninstalled.some((one) => one.namespace === namespace && one.name === pin.chart),
  );
  const stays = (object: KubeObject): boolean => {
    if (fates.isKept(object)) return true;
    if (fates.goes(object) || object.metadata.deletionTimestamp) return false;
    if (isVolume(object)) return !isEphemeral(object);
    if (object.metadata.ownerReferences?.length) return false;
    // A built-in controller keeps its webhook's certificate and its account key in its own namespace.
    if (builtIn && object.kind === "Secret" && /-(webhook-ca|admission|letsencrypt)$/.test(object.metadata.name))
      return false;
    return platformOf(object) !== fates.platform && !IN_EVERY_NAMESPACE.test(objectAddress(object));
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
