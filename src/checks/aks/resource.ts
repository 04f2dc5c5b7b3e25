import { EXTERNAL_NAME } from "../../catalog/crossplane.ts";
import { fieldsOf, isMapping, textOf } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { Path } from "../../diagnostics/source.ts";
import type { Sourced } from "../../diagnostics/sourced.ts";
import { type KubeObject, objectAddress } from "../../kubernetes/objects.ts";
import { type FindingDetails, finding, type RuleName } from "../rules/index.ts";

/** A resource of provider-upjet-azure, namespaced or legacy, as a rule sees it. */
export interface ManagedResource {
  kind: string;
  object: KubeObject;
  /** Its name in Azure, unless Azure chooses that. */
  azureName: string;
  /** `get("defaultNodePool.vmSize")`, from `forProvider` or else `initProvider`. */
  get(field: string): unknown;
  text(field: string): string | undefined;
  /** A finding at a field; without one, at the name. */
  report(rule: RuleName, field: string | undefined, details: FindingDetails): Finding;
}

const AZURE_GROUP = /^(\w+\.)?azure\.(m\.)?upbound\.io\//;
export const NAME_PATH: Path = ["metadata", "annotations", EXTERNAL_NAME];

/** Those that Crossplane would create or update. An observe-only resource has nothing to check. */
export function managedResources(objects: readonly Sourced<KubeObject>[]): ManagedResource[] {
  return objects.flatMap(({ object, locate }): ManagedResource[] => {
    const { managementPolicies: policies, forProvider, initProvider } = fieldsOf(object.spec);
    if (!AZURE_GROUP.test(object.apiVersion) || String(policies) === "Observe") return [];
    const get = (field: string): unknown => fieldAt(forProvider, field) ?? fieldAt(initProvider, field);
    const report: ManagedResource["report"] = (rule, field, details) => {
      const at = locate(field === undefined ? NAME_PATH : ["spec", "forProvider", ...field.split(".")]);
      return finding(rule, { ...details, at, resource: objectAddress(object) });
    };
    const text = (field: string): string | undefined => textOf(get(field));
    return [{ kind: object.kind, object, azureName: azureNameOf(object), get, text, report }];
  });
}

export function azureNameOf({ metadata }: KubeObject): string {
  return textOf(fieldsOf(metadata.annotations)[EXTERNAL_NAME]) ?? metadata.name;
}

/** The older API versions write a nested block as a list of one. */
export function fieldAt(root: unknown, field: string): unknown {
  const block = (value: unknown): unknown => (Array.isArray(value) && isMapping(value[0]) ? value[0] : value);
  return field.split(".").reduce((value: unknown, key) => fieldsOf(block(value))[key], root) ?? undefined;
}

/** The resource among `all` that a reference field names. */
export function referenced(
  from: ManagedResource,
  field: string,
  kind: string,
  all: readonly ManagedResource[],
): ManagedResource | undefined {
  const name = from.text(`${field}.name`);
  const namespace = from.text(`${field}.namespace`) ?? from.object.metadata.namespace;
  return all.find(
    ({ object }) => object.kind === kind && object.metadata.name === name && object.metadata.namespace === namespace,
  );
}
