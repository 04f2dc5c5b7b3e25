import { NEWEST_EKS_VERSION } from "../../catalog/eks-versions.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { ObjectFacts } from "../facts/objects.ts";
import { checkAutoscalers } from "./autoscalers.ts";
import { checkDraining } from "./connection-draining.ts";
import { checkDisruptionBudgets } from "./disruption-budgets.ts";
import { checkRemovedApis } from "./removed-apis.ts";
import { WorkloadIndex } from "./workload-index.ts";

export function checkWorkloads(facts: ObjectFacts): Finding[] {
  const workloadIndex = new WorkloadIndex(facts.objects);
  return [
    ...checkRemovedApis(facts.objects, facts.kubernetes ?? NEWEST_EKS_VERSION),
    ...checkDisruptionBudgets(facts, workloadIndex),
    ...checkAutoscalers(facts, workloadIndex),
    ...checkDraining(facts, workloadIndex),
  ];
}
