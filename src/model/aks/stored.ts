import * as z from "zod/mini";
import { parseRecord, schemaOf } from "../record.ts";
import type { AksModel } from "./model.ts";

function storedSchema(): z.ZodMiniType<AksModel> {
  const text = z.string();
  const texts = z.array(text);
  const textMap = z.record(text, text);
  const count = z.number();
  const fields = z.record(text, z.unknown());
  const pool = z.object({
    name: text,
    id: text,
    plainId: z.optional(text),
    patches: z.optional(z.array(fields)),
    patched: z.optional(fields),
    mode: z.enum(["System", "User"]),
    capacity: z.enum(["on-demand", "spot"]),
    vmSize: text,
    zones: texts,
    diskGb: z.optional(count),
    maxPods: z.optional(count),
    size: z.object({ min: count, desired: z.optional(count), max: count }),
    startSize: count,
    labels: textMap,
    taints: z.array(z.object({ key: text, value: z.optional(text), effect: text })),
    maxSurge: text,
    gpuDriver: z.optional(text),
    version: text,
  });
  const model = z.object({
    format: z.literal(1),
    target: z.literal("aks"),
    name: text,
    identity: z.optional(z.object({ subscription: text })),
    namespace: text,
    kubernetes: text,
    location: text,
    zones: texts,
    protect: z.boolean(),
    tags: textMap,
    ownTagKeys: z.optional(texts),
    externalTags: z.optional(z.record(text, textMap)),
    resourceGroup: z.object({ name: text, borrowed: z.boolean() }),
    dnsPrefix: text,
    network: z.object({ name: text, cidr: text, subnetName: text, subnet: text, serviceCidr: text, podCidr: text }),
    publicCidrs: z.optional(texts),
    tier: z.enum(["standard", "free"]),
    nodeOsUpgrade: z.optional(
      z.object({ channel: text, dayOfWeek: text, startTime: text, utcOffset: text, durationHours: count }),
    ),
    grant: z.optional(z.object({ subnetId: text, principalId: text })),
    firstPool: pool,
    pools: z.array(pool),
    patches: z.record(text, z.array(fields)),
  });
  return schemaOf<AksModel>()(model);
}

/** `where` names the record in errors. */
export function parseAksModel(json: string, where: string): AksModel {
  const fix = "Delete it. The next `slipway up` recreates it from the spec and the live resources.";
  return parseRecord(json, storedSchema(), where, fix);
}
