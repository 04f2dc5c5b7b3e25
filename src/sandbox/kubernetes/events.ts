import { createHash } from "node:crypto";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { EVENTS } from "../../drivers/kubernetes/kinds.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import type { KubeEvent, ObjectHead } from "../../kubernetes/objects.ts";

export interface EventReport {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** The component that reports it. */
  source: string;
}

/** Kubernetes' times have whole seconds. */
export function timestamp(at: number = Date.now()): string {
  return new Date(at).toISOString().replace(/\.\d+Z$/, "Z");
}

/** Records an event, or counts it once more. As in Kubernetes, one that cannot be written is dropped. */
export async function recordEvent(
  { client }: { client: KubeClient },
  object: ObjectHead,
  report: EventReport,
): Promise<void> {
  const { type, reason, message, source } = report;
  const { name, namespace, uid } = object.metadata;
  const digest = createHash("sha256").update(`${uid} ${reason} ${message}`).digest("hex").slice(0, 16);
  const metadata = {
    name: `${name.slice(0, 200).replace(/[^a-z0-9]+/g, "-")}0.${digest}`,
    namespace: namespace ?? "default",
  };
  const now = timestamp();
  const event: KubeEvent = {
    ...EVENTS,
    metadata,
    involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
    type,
    reason,
    message,
    source: { component: source },
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };
  await client
    .create(event)
    .catch(async (error: unknown) => {
      const earlier = hasStatus(error, 409) ? await client.get(EVENTS, metadata) : undefined;
      if (earlier) await client.patch(EVENTS, metadata, { count: (earlier.count ?? 1) + 1, lastTimestamp: now });
    })
    .catch(() => undefined);
}
