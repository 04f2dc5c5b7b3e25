import { NEWEST_EKS_VERSION } from "../../catalog/eks-versions.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { ObjectFacts } from "../objects.ts";
import { checkAutoscalers } from "./autoscalers.ts";
import { checkBudgets } from "./disruption-budgets.ts";
import { checkDraining } from "./connection-draining.ts";
import { Inventory } from "./workload-index.ts";
import { checkRemovedApis } from "./removed-apis.ts";

export function checkWorkloads(facts: ObjectFacts): Finding[] {
  const inventory = new Inventory(facts.objects);
  return [
    ...checkRemovedApis(facts.objects, facts.kubernetes ?? NEWEST_EKS_VERSION),
    ...checkBudgets(facts, inventory),
    ...checkAutoscalers(facts, inventory),
    ...checkDraining(facts, inventory),
  ];
}
