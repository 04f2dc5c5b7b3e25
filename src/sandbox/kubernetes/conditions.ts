import { isDeepStrictEqual } from "node:util";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import type { ObjectHead } from "../../kubernetes/objects.ts";
import { ignoreStatus } from "./api-errors.ts";
import { timestamp } from "./events.ts";

export interface Condition {
  type: string;
  status: "True" | "False";
  reason: string;
  message?: string | undefined;
  observedGeneration?: number | undefined;
  lastTransitionTime?: string | undefined;
}

/** An object of a stand-in's CRD. */
export type Custom<Spec, Status = object> = ObjectHead & { spec: Spec; status?: Status & { conditions?: Condition[] } };

export function condition(type: string, holds: boolean, reason: string, message?: string): Condition {
  return { type, status: holds ? "True" : "False", reason, message };
}

export function hasCondition(
  object: { status?: { conditions?: { type: string; status: string }[] } } | undefined,
  type: string,
): boolean {
  return object?.status?.conditions?.some((found) => found.type === type && found.status === "True") ?? false;
}

/**
 * Sets these conditions and status fields, and keeps the others. Writes nothing when they are so already, and fails
 * with 409 when the object has changed since it was read.
 */
export async function reportStatus(
  client: KubeClient,
  object: Custom<unknown>,
  conditions: readonly Condition[],
  fields: object = {},
): Promise<void> {
  const byType = new Map(object.status?.conditions?.map((known) => [known.type, known]));
  for (const next of conditions) {
    const before = byType.get(next.type);
    const lastTransitionTime = before?.status === next.status ? before.lastTransitionTime : timestamp();
    byType.set(next.type, { ...next, observedGeneration: object.metadata.generation, lastTransitionTime });
  }
  const status = JSON.parse(JSON.stringify({ ...object.status, ...fields, conditions: [...byType.values()] }));
  if (isDeepStrictEqual(status, object.status)) return;
  await client
    .replace({ ...object, status }, { subresource: "status", fieldManager: "controller" })
    .catch(ignoreStatus(404));
}

/** Adds or removes a finalizer, and returns the object as it then is. Fails with 409 if it changed meanwhile. */
export async function setFinalizer<T extends ObjectHead>(
  client: KubeClient,
  object: T,
  finalizer: string,
  present: boolean,
): Promise<T> {
  const { finalizers: before = [], resourceVersion } = object.metadata;
  if (before.includes(finalizer) === present) return object;
  const finalizers = present ? [...before, finalizer] : before.filter((name) => name !== finalizer);
  const patch = { metadata: { finalizers, resourceVersion } };
  return client.patch<T>(object, object.metadata, patch, { fieldManager: "controller" }).catch((error: unknown) => {
    if (hasStatus(error, 404)) return object;
    throw error;
  });
}
