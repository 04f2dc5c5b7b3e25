import type { ClusterProfile } from "../../../render/cluster-contents.ts";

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
