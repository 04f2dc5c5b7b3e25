import type { ChartPin } from "./charts.ts";

/** It supports Kubernetes 1.26 to 1.36. */
export const KARPENTER_CHART: ChartPin = {
  chart: "karpenter",
  repository: "oci://public.ecr.aws/karpenter",
  version: "1.14.1",
  namespace: "kube-system",
};

export const KARPENTER_NEWEST_KUBERNETES = "1.36";

export const KARPENTER_SERVICE_ACCOUNT = { namespace: "kube-system", name: "karpenter" } as const;

/** On subnets and security groups, with the cluster's name. */
export const DISCOVERY_TAG = "karpenter.sh/discovery";

/** A NodePool's disruption budget under which Karpenter marks drifted nodes, but does not replace them. */
export const NO_DRIFT_BUDGET: { nodes: string; reasons: string[] } = { nodes: "0", reasons: ["Drifted"] };
