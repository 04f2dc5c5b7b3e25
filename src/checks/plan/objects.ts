import { fieldsOf, isMapping } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { type KubeObject, objectAddress } from "../../kubernetes/objects.ts";
import { readInput } from "../../manifests/input.ts";
import type { Plan } from "../facts/plan/plan.ts";
import type { Resource } from "../facts/plan/resource.ts";
import { checkObjects } from "../objects.ts";

/** The Kubernetes provider's own resources that a rule looks at. */
const TYPED: Readonly<Record<string, [apiVersion: string, kind: string]>> = {
  kubernetes_ingress: ["extensions/v1beta1", "Ingress"],
  kubernetes_ingress_v1: ["networking.k8s.io/v1", "Ingress"],
  kubernetes_service: ["v1", "Service"],
  kubernetes_service_v1: ["v1", "Service"],
  kubernetes_deployment: ["apps/v1", "Deployment"],
  kubernetes_deployment_v1: ["apps/v1", "Deployment"],
  kubernetes_stateful_set: ["apps/v1", "StatefulSet"],
  kubernetes_stateful_set_v1: ["apps/v1", "StatefulSet"],
  kubernetes_cron_job: ["batch/v1beta1", "CronJob"],
  kubernetes_pod_disruption_budget: ["policy/v1beta1", "PodDisruptionBudget"],
  kubernetes_pod_disruption_budget_v1: ["policy/v1", "PodDisruptionBudget"],
  kubernetes_pod_security_policy: ["policy/v1beta1", "PodSecurityPolicy"],
  kubernetes_limit_range: ["v1", "LimitRange"],
  kubernetes_limit_range_v1: ["v1", "LimitRange"],
  kubernetes_horizontal_pod_autoscaler_v1: ["autoscaling/v1", "HorizontalPodAutoscaler"],
  kubernetes_horizontal_pod_autoscaler_v2: ["autoscaling/v2", "HorizontalPodAutoscaler"],
  kubernetes_horizontal_pod_autoscaler_v2beta2: ["autoscaling/v2beta2", "HorizontalPodAutoscaler"],
};

/** Blocks that repeat, as `parent.block`. Every other block is one map. */
const LISTS: Readonly<Record<string, string>> = {
  "spec.rule": "rules",
  "spec.tls": "tls",
  "http.path": "paths",
  "spec.port": "ports",
  "spec.container": "containers",
  "spec.init_container": "initContainers",
  "spec.metric": "metrics",
  "spec.limit": "limits",
  "selector.match_expressions": "matchExpressions",
};

/** The rules over Kubernetes objects, for those that a plan applies. An object with a sensitive part is left out. */
export function checkPlannedObjects(plan: Plan, kubernetes: string | undefined): Finding[] {
  const addresses = new Map<string, string>();
  const objects = plan.managed(...Object.keys(TYPED), "kubernetes_manifest", "kubectl_manifest").flatMap((resource) =>
    objectsOf(resource).map((object) => {
      addresses.set(objectAddress(object), resource.address);
      return { object, locate: () => plan.place(resource) };
    }),
  );
  // With several clusters in one plan, nothing tells which objects meet.
  const multiCluster = plan.managed("aws_eks_cluster", "azurerm_kubernetes_cluster").length > 1;
  return checkObjects({ objects, kubernetes, complete: false }).map((one) => ({
    ...one,
    severity: multiCluster ? "warning" : one.severity,
    resource: addresses.get(one.resource ?? "") ?? one.resource,
  }));
}

function objectsOf(resource: Resource): KubeObject[] {
  const read = (text: string | undefined): KubeObject[] =>
    readInput("", text ?? "", "found").objects.map(({ object }) => object);
  // The provider blanks a Secret's data in this copy.
  if (resource.type === "kubectl_manifest") return read(resource.text("yaml_body_parsed"));
  if (resource.type === "kubernetes_manifest") {
    return resource.sensitive("manifest") || resource.unknown("manifest")
      ? []
      : read(JSON.stringify(resource.value("manifest")));
  }
  const [apiVersion, kind] = TYPED[resource.type] ?? [];
  const hidden = kind === "Ingress" && resource.unknown("spec", 0, "rule");
  if (hidden || resource.sensitive("metadata") || (kind !== "Deployment" && resource.sensitive("spec"))) return [];
  const { name, namespace, labels, annotations } = fieldsOf(resource.value("metadata", 0));
  const unknown = Object.keys(fieldsOf(resource.unknowns("metadata", 0, "annotations")));
  // Without these, the rules would check the Ingress against defaults that do not hold.
  if (
    resource.unknowns("metadata", 0, "annotations") === true ||
    unknown.some((key) => /group\.|target-type|actions\.|conditions\.|certificate/.test(key))
  )
    return [];
  const metadata = { name, namespace: namespace ?? undefined, labels, annotations };
  return read(JSON.stringify({ apiVersion, kind, metadata, spec: fromBlock(resource.value("spec", 0), "spec") }));
}

/** Terraform's blocks as Kubernetes' fields. What is not set is null, "" or [] in a plan, and a port may be 0. */
export function fromBlock(block: unknown, name: string): Record<string, unknown> {
  const entries = Object.entries(fieldsOf(block)).flatMap(([key, value]): [string, unknown][] => {
    const field = key.replace(/_(cpu|.)/g, (_, start: string) => start.toUpperCase());
    if (value === null || value === "" || (value === 0 && /port|number|utilization/.test(key))) return [];
    if (!Array.isArray(value) || !value.every(isMapping)) return [[field, value]];
    const list = LISTS[`${name}.${key}`];
    if (list) return [[list, value.map((item) => fromBlock(item, key))]];
    return value.length > 0 ? [[field, fromBlock(value[0], key)]] : [];
  });
  return Object.fromEntries(entries);
}
