import type * as z from "zod/mini";
import type { Report } from "./issues.ts";
import { integer, matching, oneOf } from "./scalars.ts";
import { converted, defaulted, either, optional, required, section } from "./structure.ts";

const NAME = "[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";
const LABEL_FIX = "Use at most 63 letters, digits and inner - _ or .";
export const labelKey = matching(
  new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}$`),
  "a Kubernetes key",
  `${LABEL_FIX}, after an optional prefix such as example.com/.`,
);
export const labelValue = matching(new RegExp(`^(${NAME})?$`), "a Kubernetes label value", `${LABEL_FIX} characters.`);

export const size = converted(
  either(
    integer(),
    section({
      min: required("The minimum number of nodes.", integer()),
      desired: optional(
        "The desired number of nodes. It applies only when the pool is created or this value changes. Default: `min`.",
        integer(),
      ),
      max: required("The maximum number of nodes.", integer()),
    }),
  ),
  (value): { min: number; desired?: number; max: number } =>
    typeof value === "number" ? { min: value, max: value } : value,
);

export const taint = section({
  key: required("The taint's key.", labelKey),
  value: optional("The taint's value.", labelValue),
  effect: defaulted("The taint's effect.", oneOf(["NoSchedule", "PreferNoSchedule", "NoExecute"]), "NoSchedule"),
});

/** A kubelet exits when it is given a label with one of these prefixes, and EKS and AKS reject them; slipway sets its own. */
const RESERVED_LABEL = /^(([^/]*\.)?(kubernetes|k8s)\.io|eks\.amazonaws\.com|slipway\.dev)\//;
const OPEN_LABEL = /^([^/]*\.)?(node|kubelet)\.kubernetes\.io\//;

export function checkLabelsAndTaints(
  pool: { labels: Record<string, string>; taints: z.output<typeof taint>[] },
  report: Report,
): void {
  for (const key of Object.keys(pool.labels)) {
    if (!RESERVED_LABEL.test(key) || OPEN_LABEL.test(key)) continue;
    report(["labels", key], `A node may not give itself the label ${key}.`, "Use a prefix of your own, or none.");
  }
  pool.taints.forEach(({ key, effect }, index) => {
    if (pool.taints.findIndex((other) => other.key === key && other.effect === effect) === index) return;
    report(["taints", index], `The taint ${key}:${effect} is given twice.`, "Remove one.");
  });
}
