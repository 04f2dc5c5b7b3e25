import { type Fields, fieldsOf, itemsOf, textMapOf, textOf, valueAt } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { Path } from "../../diagnostics/source.ts";
import type { Sourced } from "../../diagnostics/sourced.ts";
import { jsonOf } from "../../documents/json.ts";
import { type KubeObject, objectAddress } from "../../kubernetes/objects.ts";

export type Item = Sourced<KubeObject>;

export function countOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isInteger(value) ? value : undefined;
}

export function namespaceOf({ object }: Item): string {
  return textOf(object.metadata.namespace) || "default";
}

export function addressOf({ object }: Item): string {
  return objectAddress(object);
}

/** Where a finding about a field of an object points. */
export function about(item: Item, ...path: Path): Pick<Finding, "at" | "resource"> {
  return { at: item.locate(path), resource: addressOf(item) };
}

/** It was read from a cluster, so its defaults are filled in and its `replicas` is whatever it is now. */
export function isLive({ object }: Item): boolean {
  return object.metadata.uid !== undefined;
}

/** What `kubectl apply` last sent for a live object. */
export function lastApplied({ object }: Item): Fields {
  const json = textMapOf(object.metadata.annotations).get("kubectl.kubernetes.io/last-applied-configuration");
  return fieldsOf(jsonOf(json ?? "{}"));
}

export function ofKind(items: readonly Item[], kind: string, group: RegExp): Item[] {
  return items.filter(({ object }) => object.kind === kind && group.test(object.apiVersion));
}

/** A workload's containers that run for as long as its pod does, each with its path. */
export function containersOf({ object }: Item): { container: Fields; path: Path }[] {
  return ["containers", "initContainers"].flatMap((list) =>
    itemsOf(valueAt(object, "spec", "template", "spec", list))
      .map((container, index) => ({ container: fieldsOf(container), path: ["spec", "template", "spec", list, index] }))
      .filter(({ container }) => list === "containers" || container.restartPolicy === "Always"),
  );
}
