import * as z from "zod/mini";
import { parseRecord, schemaOf } from "../record.ts";
import type { EksModel, Pool } from "./model.ts";

type StoredModel = Omit<EksModel, "pools"> & { pools: Omit<Pool, "resizeTo">[] };

/** The Model as it is stored. It is ASCII, since HCL would normalise other text and the record would never match. */
export function storedModel(model: EksModel): string {
  const pools = model.pools.map(({ resizeTo: _, ...pool }) => pool);
  return JSON.stringify(sortedKeys({ ...model, pools })).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function parseStoredModel(json: string): EksModel {
  const fix = "Restore the state from its backup or from an earlier version in its bucket.";
  return parseRecord(json, storedSchema(), "terraform_data.slipway in the state", fix);
}

/** Equal Models give equal text, whatever the order of their keys. */
function sortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortedKeys);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, inner]) => [key, sortedKeys(inner)]));
}

/** The shape of a stored EKS Model. Fields that a later release added within the same format are dropped. */
function storedSchema(): z.ZodMiniType<EksModel> {
  const text = z.string();
  const maybeText = z.optional(text);
  const texts = z.array(text);
  const document = z.optional(z.record(text, z.unknown()));
  const number = z.number();
  const map = z.record(text, text);
  const patches = z.optional(z.array(z.object({ pattern: text, body: z.record(text, z.unknown()) })));
  const network = z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("own"),
      cidr: text,
      nat: z.enum(["single", "per-zone", "none"]),
      zones: z.array(z.object({ slot: number, zone: maybeText, publicCidr: text, privateCidr: text })),
    }),
    z.object({
      kind: z.literal("existing"),
      vpcId: text,
      subnets: z.array(z.object({ id: text, tier: z.enum(["public", "private"]), zone: maybeText, addedTags: map })),
    }),
  ]);
  const pool = z.object({
    name: text,
    id: text,
    version: text,
    managed: z.boolean(),
    instanceTypes: texts,
    capacity: z.enum(["on-demand", "spot"]),
    os: z.enum(["al2023", "al2", "bottlerocket"]),
    image: z.discriminatedUnion("source", [
      z.object({ source: z.literal("eks"), amiType: text, release: maybeText }),
      z.object({ source: z.literal("parameter"), parameter: text, id: maybeText }),
      z.object({ source: z.literal("given"), id: text }),
    ]),
    tier: z.enum(["public", "private"]),
    subnets: texts,
    onlyZones: z.optional(texts),
    size: z.object({ min: number, desired: z.optional(number), max: number }),
    maxUnavailable: z.union([z.object({ count: number }), z.object({ percent: number })]),
    disk: z.object({
      sizeGb: number,
      type: text,
      iops: z.optional(number),
      throughput: z.optional(number),
      encrypted: z.boolean(),
    }),
    labels: map,
    taints: z.array(
      z.object({ key: text, value: maybeText, effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]) }),
    ),
    kubelet: z.record(text, z.unknown()),
    tags: map,
    ssm: z.boolean(),
    userData: maybeText,
    securityGroups: texts,
    patches,
    unpatchedId: maybeText,
    holdsTemplate: z.optional(z.literal(true)),
  });
  const model = z.object({
    format: z.literal(1),
    target: z.literal("eks"),
    name: text,
    identity: z.optional(z.object({ account: text, region: text, endpoint: z.nullable(text) })),
    region: text,
    accountId: maybeText,
    state: z.optional(z.object({ bucket: text, key: text, region: text })),
    tags: map,
    protect: z.boolean(),
    permissionsBoundary: maybeText,
    kmsKey: maybeText,
    network,
    cluster: z.object({
      version: text,
      subnets: texts,
      serviceCidr: maybeText,
      publicCidrs: z.nullable(texts),
      logs: z.object({ types: texts, retentionDays: number }),
      creator: maybeText,
    }),
    access: z.array(
      z.object({ principal: text, groups: texts, policies: z.array(z.object({ name: text, namespaces: texts })) }),
    ),
    irsa: z.boolean(),
    identities: z.array(
      z.object({
        namespace: text,
        serviceAccount: text,
        via: z.enum(["pod-identity", "irsa"]),
        policyArns: texts,
        policy: document,
      }),
    ),
    addons: z.array(
      z.object({ name: text, version: maybeText, pinned: z.boolean(), kubernetes: text, configuration: document }),
    ),
    pools: z.array(pool),
    controller: z.object({ chartVersion: text }),
    karpenter: z.optional(z.object({ kubernetes: text, imageRelease: maybeText })),
    autoscaler: z.optional(z.boolean()),
    dns: z.optional(z.object({ zone: text, zoneId: maybeText, certificates: texts })),
    patches,
    terraform: z.optional(map),
  });
  return schemaOf<StoredModel>()(model);
}
