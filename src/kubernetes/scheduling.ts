import type { Pod } from "./objects.ts";

export interface Requirement {
  key: string;
  operator: string;
  values?: string[] | undefined;
}

export interface NodeTaint {
  key: string;
  value?: string | undefined;
  effect: string;
}

export function meets(labels: Record<string, string>, { key, operator, values = [] }: Requirement): boolean {
  const value = labels[key];
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "Gt" || operator === "Lt")
    return Math.sign(Number(value) - Number(values[0])) === (operator === "Gt" ? 1 : -1);
  return operator === "Exists" || (operator !== "DoesNotExist" && values.includes(value) === (operator === "In"));
}

/** Whether the pod's selector, node affinity and tolerations accept such a node. Other pods are not considered. */
export function accepts({ spec }: Pod, labels: Record<string, string>, taints: readonly NodeTaint[]): boolean {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const tolerates = (taint: NodeTaint): boolean =>
    (spec?.tolerations ?? []).some(
      ({ key, operator, value, effect }) =>
        (!effect || effect === taint.effect) &&
        (!key || key === taint.key) &&
        (operator === "Exists" || (value ?? "") === (taint.value ?? "")),
    );
  return (
    Object.entries(spec?.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    terms.some(({ matchExpressions = [] }) => matchExpressions.every((requirement) => meets(labels, requirement))) &&
    taints.every((taint) => taint.effect === "PreferNoSchedule" || tolerates(taint))
  );
}
