import { PROVIDER, PROVIDER_PACKAGES } from "../../catalog/crossplane.ts";
import { type KubeObject, objectAddress } from "../../catalog/kubernetes-objects.ts";
import { azureResources } from "../../render/aks/resources.ts";
import { fieldsOf } from "../../spec/documents/fields.ts";
import type { Health } from "../reports.ts";
import { sameObject } from "./adopt.ts";
import { findCrossplane, providerTrouble } from "./crossplane.ts";
import type { Management, Snapshot } from "./management.ts";
import { exists, failureOf, isPaused, pendingOf, reported, stateText } from "./state.ts";

/** Crossplane's own health first: while it is down, the resources' conditions are only what they last were. */
export async function aksHealth(management: Management, { resources }: Snapshot): Promise<Health[]> {
  const { recorded } = management;
  if (!recorded && resources.length === 0)
    return [entry("cluster", "it has not been made; `slipway up` makes it", false)];
  const missing = (recorded ? azureResources(recorded) : []).filter(
    (wanted) => !resources.some((live) => sameObject(live, wanted)),
  );
  return [
    await crossplaneHealth(management),
    ...resources.map(resourceHealth),
    ...missing.map((wanted) =>
      entry(objectAddress(wanted), "it is not in the management cluster; `slipway up` applies it", false),
    ),
  ];
}

function entry(name: string, detail: string, healthy: boolean): Health {
  return { layer: "infrastructure", name, healthy, detail };
}

async function crossplaneHealth(management: Management): Promise<Health> {
  const [{ deployment }, providers] = await Promise.all([findCrossplane(management), management.client.list(PROVIDER)]);
  if (!deployment?.status?.availableReplicas)
    return entry("Crossplane", "it does not run in the management cluster", false);
  for (const name of PROVIDER_PACKAGES) {
    const provider = providers.find(({ spec }) => new RegExp(`/${name}[:@]`).test(String(fieldsOf(spec).package)));
    const trouble = provider ? providerTrouble(provider) : "not installed";
    if (trouble) return entry("Crossplane", `${name} is ${trouble}`, false);
  }
  return entry("Crossplane", "its Azure providers are healthy", true);
}

function resourceHealth(resource: KubeObject): Health {
  const name = objectAddress(resource);
  if (isPaused(resource)) return entry(name, "it is paused, so Crossplane does not tend it", false);
  if (resource.metadata.deletionTimestamp)
    return entry(name, [stateText(resource), failureOf(resource) ?? "it is being deleted"].join(": "), false);
  const pending = pendingOf(resource);
  if (!pending) return entry(name, stateText(resource), true);
  const remade = !exists(resource) && reported(resource, "id") !== undefined;
  const why =
    failureOf(resource) ?? (remade ? "it was deleted in Azure, and Crossplane is making it again" : undefined);
  return entry(name, [pending, why].filter(Boolean).join(": "), false);
}
