import { type Fields, fieldsOf, itemsOf, textMapOf, textOf, textsOf, valueAt } from "../../collections/fields.ts";
import type { KubeObject } from "../../kubernetes/objects.ts";
import type { EksModel, Pool, Taint } from "../../model/eks/model.ts";
import { subnetsOf } from "../../model/eks/network.ts";
import { karpenterZones, poolZones } from "../../model/eks/node-zones.ts";
import { nodeLabels } from "../../model/eks/pools.ts";

const ZONE_LABEL = "topology.kubernetes.io/zone";

/** The pools that a pod with this spec may run on, by its tolerations and the labels that the pools set. */
export function poolsFor({ pools }: EksModel, pod: Fields): Pool[] {
  const known = new Set(pools.flatMap((pool) => Object.keys(nodeLabels(pool))));
  const selector = [...textMapOf(pod.nodeSelector)].filter(([key]) => known.has(key));
  return pools.filter(
    (pool) =>
      selector.every(([key, value]) => nodeLabels(pool)[key] === value) &&
      pool.taints.every((taint) => taint.effect === "PreferNoSchedule" || tolerates(pod, taint)),
  );
}

/** The zones that a pod with this spec may run in, by what puts nodes there. `objects` hold Karpenter's. */
export function zonesFor(model: EksModel, pod: Fields, objects: readonly KubeObject[]): Map<string, string[]> {
  const selector = textMapOf(pod.nodeSelector);
  const sources = new Map(poolsFor(model, pod).map((pool) => [`pool "${pool.name}"`, poolZones(model, pool)]));
  const namesPool = model.pools.some((pool) => Object.keys(nodeLabels(pool)).some((key) => selector.has(key)));
  if (!namesPool) sources.set("Karpenter", defaultNodePoolZones(model, objects));
  const only = selector.get(ZONE_LABEL);
  return new Map([...sources].map(([name, zones]) => [name, zones.filter((zone) => zone === (only ?? zone))]));
}

/** A patch may have narrowed the default EC2NodeClass's subnets, or the NodePool's zones. */
function defaultNodePoolZones(model: EksModel, objects: readonly KubeObject[]): string[] {
  if (!model.karpenter) return [];
  const named = (kind: string): unknown => objects.find((one) => one.kind === kind && one.metadata.name === "default");
  const ids = itemsOf(valueAt(named("EC2NodeClass"), "spec", "subnetSelectorTerms")).map((term) => fieldsOf(term).id);
  const subnets = [...subnetsOf(model.network, "private"), ...subnetsOf(model.network, "public")];
  const requirements = itemsOf(valueAt(named("NodePool"), "spec", "template", "spec", "requirements"))
    .map(fieldsOf)
    .filter(({ key, operator }) => key === ZONE_LABEL && (operator === "In" || operator === "NotIn"));
  return karpenterZones(model).filter(
    (zone) =>
      subnets.some((subnet) => subnet.zone === zone && ids.includes(subnet.key)) &&
      requirements.every(({ operator, values }) => textsOf(values).includes(zone) === (operator === "In")),
  );
}

function tolerates(pod: Fields, taint: Taint): boolean {
  return itemsOf(pod.tolerations)
    .map(fieldsOf)
    .some(
      ({ key, operator, value, effect }) =>
        (!key || key === taint.key) &&
        (!effect || effect === taint.effect) &&
        (operator === "Exists" || (textOf(value) ?? "") === (taint.value ?? "")),
    );
}
