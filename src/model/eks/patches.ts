import { isMapping } from "../../collections/fields.ts";
import { globMatches } from "../../collections/glob.ts";
import { namesObjects } from "../../spec/schema/patches.ts";
import type { Spec } from "../../spec/schema/spec.ts";
import type { Patch, Pool } from "./model.ts";
import { poolAddress, poolId } from "./names.ts";

/** What a patch cannot change on a running pool, by resource. The list is frozen, as the pool's hash is. */
const REPLACING = {
  group: ["ami_type", "disk_size", "node_role_arn", "remote_access", "subnet_ids", "vpc_zone_identifier"],
  template: ["instance_type", "name", "name_prefix"],
  role: ["name", "name_prefix", "path"],
};

export function terraformPatches({ patches = {} }: Spec): Patch[] | undefined {
  const own = Object.entries(patches).filter(([pattern]) => !namesObjects(pattern));
  return own.length > 0 ? own.map(([pattern, body]) => ({ pattern, body })) : undefined;
}

/** The patches of one of a pool's resources. A pattern may name it by the id that it would have without them. */
export function patchesFor(address: string, pool: Pick<Pool, "id" | "unpatchedId" | "patches">): Patch[] {
  const names = [address, address.replace(pool.id, pool.unpatchedId ?? pool.id)];
  return (pool.patches ?? []).filter(({ pattern }) => names.some((name) => globMatches(pattern, name)));
}

/** The patches of a pool's launch template, which roll its nodes. */
export function templatePatches(pool: Pool): Patch["body"][] {
  return patchesFor(`aws_launch_template.${pool.id}`, pool).map(({ body }) => body);
}

/** The patches without a group's maximum and desired size. */
export function withoutSizes(patches: Patch[] | undefined): Patch[] | undefined {
  const without = (body: Patch["body"]): Patch["body"] =>
    Object.fromEntries(
      Object.entries(body)
        .filter(([name]) => !["max_size", "desired_size", "desired_capacity"].includes(name))
        .map(([name, value]) => [name, name === "scaling_config" && isMapping(value) ? without(value) : value]),
    );
  return patches?.map(({ pattern, body }) => ({ pattern, body: without(body) }));
}

/** Gives a pool its patches. One that forces a replacement gives it a new id, so that it is replaced with a drain. */
export function withPatches(pool: Pool, patches: Patch[] | undefined): Pool {
  if (!patches) return pool;
  const fieldsOf = (address: string): Patch["body"] =>
    Object.assign({}, ...patchesFor(address, { id: pool.id, patches }).map(({ body }) => body));
  const fields = {
    group: fieldsOf(poolAddress(pool)),
    template: fieldsOf(`aws_launch_template.${pool.id}`),
    role: fieldsOf(`aws_iam_role.pool_${pool.id}`),
  };
  const { instance_types: types, capacity_type: capacity, launch_template: template } = fields.group;
  const { min_size: min, max_size: max } = isMapping(fields.group.scaling_config)
    ? fields.group.scaling_config
    : fields.group;
  // The Model takes these over, since a shrink, the sizing of a replacement and the cost depend on them.
  const patched: Pool = {
    ...pool,
    instanceTypes: Array.isArray(types) && types.length > 0 ? types.map(String) : pool.instanceTypes,
    capacity: capacity === "SPOT" ? "spot" : capacity === "ON_DEMAND" ? "on-demand" : pool.capacity,
    size: { ...pool.size, ...(typeof min === "number" && { min }), ...(typeof max === "number" && { max }) },
    patches,
  };
  const forcing = [
    ...(["group", "template", "role"] as const).flatMap((kind) =>
      REPLACING[kind].map((name) => [`${kind}.${name}`, fields[kind][name]]),
    ),
    ["group.capacity_type", capacity === "SPOT" || capacity === "ON_DEMAND" ? undefined : capacity],
    ["group.launch_template", isMapping(template) ? (template.id ?? template.name) : undefined],
    ["template.image_id", pool.image.source === "eks" && "image_id" in fields.template ? true : undefined],
  ].filter(([, value]) => value !== undefined);
  const id = poolId(patched, ...forcing);
  return id === pool.id ? patched : { ...patched, id, unpatchedId: pool.id };
}
