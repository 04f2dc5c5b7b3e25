import { textOf } from "../../collections/fields.ts";
import type { KubeObject } from "../../kubernetes/objects.ts";
import { fieldAt } from "./resource.ts";

/** The first pool's own name, also while a failed rotation has left the cluster without it. */
export function firstPoolName(cluster: KubeObject): string | undefined {
  const name = (fields: unknown, side: string): string | undefined =>
    textOf(fieldAt(fields, `${side}.defaultNodePool.name`));
  return name(cluster.spec, "forProvider") ?? name(cluster.status, "atProvider");
}

/** The system pool that the provider reports in place of a first pool that does not exist. */
export function fallbackPool(cluster: KubeObject): string | undefined {
  const reported = textOf(fieldAt(cluster.status, "atProvider.defaultNodePool.name"));
  return reported === firstPoolName(cluster) ? undefined : reported;
}
