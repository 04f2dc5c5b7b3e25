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
export interface RemovalScope {
  platform: string;
  uninstalled: readonly ReleaseName[];
  isDeleting(object: ObjectHead): boolean;
  isKept(object: ObjectHead): boolean;
}

/** Kinds that only reflect the state of other objects. */
const TRANSIENT_KINDS = ["Event", "Lease", "PodMetrics", "Endpoints", "EndpointSlice"];
const IN_EVERY_NAMESPACE = /^(ServiceAccount\/.*\/default|ConfigMap\/.*\/(kube-root-ca\.crt|istio-ca-root-cert))$/;

/** The Namespaces and CRDs whose deletion would cascade to an object that must be kept. */
export async function notEmpty(
  client: KubeClient,
  objects: readonly KubeObject[],
  scope: RemovalScope,
): Promise<KeptObject[]> {
  const kept: KeptObject[] = [];
  for (const object of objects) {
    const remaining = await (isCrd(object) ? remainingOfKind : remainingInNamespace)(client, object, scope);
    if (remaining.length > 0) kept.push({ object, reason: `it still holds ${firstOf(remaining)}` });
  }
  return kept;
}

async function remainingOfKind(client: KubeClient, crd: KubeObject, { isDeleting }: RemovalScope): Promise<string[]> {
  const spec = (await client.get(crd, crd.metadata))?.spec;
  if (!spec) return [];
  const version = itemsOf(valueAt(spec, "versions")).find((one) => valueAt(one, "served") === true);
  if (!version) return ["any stored objects of its kind, which cannot be listed"];
  const kind = {
    apiVersion: `${valueAt(spec, "group")}/${valueAt(version, "name")}`,
    kind: textOf(valueAt(spec, "names", "kind")) ?? "",
  };
  const objects = await client.list(kind, { metadataOnly: true });
  return objects.filter((object) => !isDeleting(object) && !object.metadata.deletionTimestamp).map(objectAddress);
}

async function remainingInNamespace(
  client: KubeClient,
  { metadata: { name: namespace } }: KubeObject,
  scope: RemovalScope,
): Promise<string[]> {
  const { resources, unread } = await client.discovery.all();
  const builtIn = Object.values(CHARTS).some(
    (pin) =>
      pin.namespace === namespace &&
      scope.uninstalled.some((one) => one.namespace === namespace && one.name === pin.chart),
  );
  const remains = (object: KubeObject): boolean => {
    if (scope.isKept(object)) return true;
    if (scope.isDeleting(object) || object.metadata.deletionTimestamp) return false;
    if (isVolume(object)) return !isEphemeral(object);
    if (object.metadata.ownerReferences?.length) return false;
    // A built-in controller keeps its webhook's certificate and its account key in its own namespace.
    if (builtIn && object.kind === "Secret" && /-(webhook-ca|admission|letsencrypt)$/.test(object.metadata.name))
      return false;
    return platformOf(object) !== scope.platform && !IN_EVERY_NAMESPACE.test(objectAddress(object));
  };
  const kinds = resources.filter(
    ({ kind, namespaced, verbs }) => namespaced && verbs.includes("list") && !TRANSIENT_KINDS.includes(kind),
  );
  const lists = await mapParallel(kinds, async (kind) => {
    try {
      return (await client.list(kind, { namespace, metadataOnly: true })).filter(remains).map(objectAddress);
    } catch (error) {
      if (hasStatus(error, 403)) return [`objects of kind ${kind.kind}, which you may not list`];
      throw error;
    }
  });
  return [
    ...lists.flat(),
    ...unread
      .filter((api) => !api.includes("metrics.k8s.io"))
      .map((api) => `any objects of ${api}, which cannot be listed`),
  ];
}
