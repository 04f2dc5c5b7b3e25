import type { ClusterProfile } from "../../../render/cluster-contents.ts";
import type { LoadedSpec } from "../../../spec/loaded.ts";
import type { Context } from "../../run/context.ts";
import type { Intent, Resolved, Target } from "../target.ts";

export function existingProfile(kubernetes: string): ClusterProfile {
  return {
    kubernetes,
    outputs: {},
    outputNames: [],
    cloud: { kind: "unknown" },
    owned: false,
    pools: {},
    serviceAccounts: [],
    charts: [],
    objects: [],
  };
}

export function resolveOffline({ spec }: LoadedSpec): Resolved {
  return { profile: existingProfile(spec.kubernetes) };
}

export function renderFiles(): Record<string, string> {
  return {};
}

export async function open(context: Context, intent: Intent): Promise<Target> {
  return (await import("./target.ts")).openExisting(context, intent);
}
