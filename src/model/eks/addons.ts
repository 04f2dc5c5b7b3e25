import { CORE_ADDONS } from "../../catalog/eks-addons.ts";
import type { EksSpec } from "../../spec/schema/eks.ts";
import type { Addon } from "./model.ts";
import type { Observed } from "./observed.ts";

/** An unpinned add-on takes EKS's default, and keeps it until the Kubernetes version moves. */
export function resolveAddons(
  eks: EksSpec,
  kubernetes: string,
  previous: readonly Addon[],
  observed: Observed,
): Addon[] {
  const names = new Set([...CORE_ADDONS, ...Object.keys(eks.addons).sort()]);
  return [...names].flatMap((name): Addon[] => {
    const given = Object.hasOwn(eks.addons, name) ? eks.addons[name] : true;
    if (!given) return [];
    const { version: pin, configuration = {} } = given === true ? {} : given;
    const stored = previous.find((addon) => addon.name === name && !addon.pinned && addon.kubernetes === kubernetes);
    // The provider keeps the old configuration when the attribute is left out; only an empty one resets it.
    const wasConfigured = previous.some((addon) => addon.name === name && addon.configuration);
    return [
      {
        name,
        version: pin ?? stored?.version ?? observed.addons?.[kubernetes]?.[name]?.default,
        pinned: pin !== undefined,
        kubernetes,
        configuration: wasConfigured || Object.keys(configuration).length > 0 ? configuration : undefined,
      },
    ];
  });
}
