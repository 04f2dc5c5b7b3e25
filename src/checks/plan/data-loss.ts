import { destroyLosesData } from "../../catalog/data-stores.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { listed } from "../../diagnostics/words.ts";
import type { Plan } from "../facts/plan/plan.ts";
import { finding } from "../rules/index.ts";

/** A data store that a plan deletes or replaces. `causes` are the attributes that force the replacement. */
export function dataLoss(address: string, action: "delete" | "replace", causes: readonly string[] = []): Finding {
  return finding("data-loss", {
    resource: address,
    message: `This plan ${action}s ${address}${because(causes)}, and the data in it is lost.`,
  });
}

export function checkDataLoss(plan: Plan): Finding[] {
  return plan.destroyed
    .filter((resource) => destroyLosesData(resource.type, (name) => resource.before(name)))
    .map((resource) => ({
      ...dataLoss(resource.address, resource.replaced ? "replace" : "delete", resource.replacedFor),
      ...plan.about(resource),
    }));
}

export function because(causes: readonly string[]): string {
  return causes.length > 0 ? ` for a change of ${listed(causes, "and")}` : "";
}
