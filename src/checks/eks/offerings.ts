import type { Finding } from "../../diagnostics/finding.ts";
import { listed } from "../../diagnostics/words.ts";
import { poolZones } from "../../model/eks/node-zones.ts";
import type { EksPlatformFacts } from "../facts/spec/eks.ts";
import { finding } from "../rules/index.ts";

/** A pool that already runs is left alone. */
export function checkOfferings({ loaded, model, observed: { offerings, pools = {} } }: EksPlatformFacts): Finding[] {
  if (!offerings) return [];
  return model.pools.flatMap((pool): Finding[] => {
    const { id, name, instanceTypes } = pool;
    if (id in pools) return [];
    const at = loaded.locate(["eks", "pools", name, "instanceTypes"]);
    const absent = instanceTypes.filter((type) => offerings[type]?.length === 0);
    if (absent.length > 0) {
      const message = `Pool "${name}" uses ${listed(absent, "and")}, which EC2 does not offer in ${model.region}.`;
      return [finding("instance-type-unavailable", { at, message, fix: "Choose a type that the region offers." })];
    }
    const offered = [...new Set(instanceTypes.flatMap((type) => offerings[type] ?? []))].sort();
    const unavailable = poolZones(model, pool).filter((zone) => !offered.includes(zone));
    if (unavailable.length === 0) return [];
    const message = `Pool "${name}" is in ${listed(unavailable, "and")}, where EC2 does not offer ${listed(instanceTypes)}.`;
    const fix = `Set the pool's zones to some of ${offered.join(", ")}, or add a type that is offered there.`;
    return [finding("instance-type-unavailable", { at, message, fix })];
  });
}
