import { CRITICAL_TAINT } from "../../../catalog/aks.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import { metricsApiObjects } from "../../controllers/metrics-server/chart.ts";

/** What AKS runs in every cluster, by preference on its system pools. */
export function systemWorkloads(): KubeObject[] {
  return [
    ...workload("coredns", "kube-dns"),
    ...workload("metrics-server", "metrics-server"),
    ...metricsApiObjects({ "k8s-app": "metrics-server" }),
  ];
}

function workload(name: string, app: string): KubeObject[] {
  const labels = { "k8s-app": app, "kubernetes.azure.com/managedby": "aks" };
  const metadata = { name, namespace: "kube-system", labels };
  const selector = { matchLabels: { "k8s-app": app } };
  const onSystem = { matchExpressions: [{ key: "kubernetes.azure.com/mode", operator: "In", values: ["system"] }] };
  const spec = {
    priorityClassName: "system-node-critical",
    tolerations: [{ key: CRITICAL_TAINT.key, operator: "Exists" }],
    affinity: {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: onSystem }] },
    },
    containers: [
      {
        name,
        image: `mcr.microsoft.com/oss/kubernetes/${name}:simulated`,
        resources: { requests: { cpu: "100m", memory: "70Mi" } },
      },
    ],
  };
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 2, selector, template: { metadata: { labels }, spec } },
    },
    { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec: { minAvailable: 1, selector } },
  ];
}
