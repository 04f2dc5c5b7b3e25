interface LabelSelector {
  matchLabels?: Record<string, unknown> | null;
  matchExpressions?: { key?: string; operator?: string; values?: unknown[] }[] | null;
}

/** Whether a Kubernetes label selector, as a manifest has it, selects these labels. An empty one selects all. */
export function selectorMatches(selector: unknown, labels: Readonly<Record<string, string>> = {}): boolean {
  const { matchLabels, matchExpressions }: LabelSelector = selector ?? {};
  if (!Object.entries(matchLabels ?? {}).every(([key, value]) => labels[key] === String(value))) return false;
  return (Array.isArray(matchExpressions) ? matchExpressions : []).every((expression) => {
    const { key = "", operator, values } = expression ?? {};
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const listed = value !== undefined && Array.isArray(values) && values.map(String).includes(value);
    if (operator === "In" || operator === "NotIn") return listed === (operator === "In");
    return operator === "Exists" ? value !== undefined : operator === "DoesNotExist" && value === undefined;
  });
}
