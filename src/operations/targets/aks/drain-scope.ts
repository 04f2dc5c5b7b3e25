import { AGENT_POOL_LABEL } from "../../../catalog/aks.ts";
import { allPools } from "../../../model/aks/model.ts";
import type { AksStage } from "../../../model/aks/stages.ts";
import { POOL_LABEL } from "../../../model/pools.ts";
import { nodeTaints } from "../../../render/aks/resources.ts";
import type { DrainScope } from "../../upgrade/drain-scope.ts";

/** What these stages drain together. Undefined if they evict no pod. */
export function drainScope(stages: readonly AksStage[]): DrainScope | undefined {
  const model = stages.at(-1)?.steps.at(-1)?.model;
  const drained = stages.flatMap(({ drains = [] }) => drains);
  if (!model || drained.length === 0) return undefined;
  return {
    drained: (nodes) => nodes.filter(({ metadata }) => drained.includes(metadata.labels?.[AGENT_POOL_LABEL] ?? "")),
    future: allPools(model)
      .filter(({ size }) => size.max > 0)
      .map((pool) => ({
        zones: pool.zones.length > 0 ? pool.zones.map((zone) => `${model.location}-${zone}`) : [""],
        labels: { ...pool.labels, [POOL_LABEL]: pool.name, [AGENT_POOL_LABEL]: pool.id },
        taints: nodeTaints(pool),
      })),
  };
}
