import { fieldsOf, itemsOf, textOf, valueAt } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { ObjectFacts } from "../facts/objects.ts";
import { finding } from "../rules/index.ts";
import { about, addressOf, containersOf, type Item, isLive, lastApplied, namespaceOf, ofKind } from "./read.ts";
import type { Match, WorkloadIndex } from "./workload-index.ts";

interface Utilization {
  resource: string;
  /** Set when the metric is of one container alone. */
  container?: string | undefined;
}

export function checkAutoscalers(facts: ObjectFacts, workloadIndex: WorkloadIndex): Finding[] {
  const defaulted = new Set(ofKind(facts.objects, "LimitRange", /^v1$/).flatMap(defaultedRequests));
  return workloadIndex.autoscalers.flatMap((autoscaler) => {
    const target = workloadIndex.targetOf(autoscaler);
    if (!target) return [];
    const metrics = utilizations(autoscaler).filter(
      ({ resource }) => !defaulted.has(`${namespaceOf(autoscaler)} ${resource}`),
    );
    return [
      ...replicasSet(autoscaler, target.item),
      ...metrics.flatMap((metric) => noRequest(autoscaler, target, metric)),
    ];
  });
}

function replicasSet(autoscaler: Item, workload: Item): Finding[] {
  const replicas = valueAt(isLive(workload) ? lastApplied(workload) : workload.object, "spec", "replicas") ?? undefined;
  const applied = itemsOf(workload.object.metadata.managedFields).some(
    (entry) =>
      valueAt(entry, "operation") === "Apply" &&
      valueAt(entry, "fieldsV1", "f:spec", "f:replicas") &&
      !textOf(valueAt(entry, "manager"))?.startsWith("slipway"),
  );
  if (replicas === undefined && !applied) return [];
  const other = autoscaler.locate(["spec", "scaleTargetRef"]);
  return [
    finding("hpa-replicas-set", {
      ...about(workload, "spec", "replicas"),
      related: other && [other],
      message: `${addressOf(workload)} sets replicas, but ${addressOf(autoscaler)} scales it. Each apply resets the replica count, regardless of load.`,
    }),
  ];
}

function noRequest(
  autoscaler: Item,
  { item, ambiguous }: Match,
  { resource, container: only }: Utilization,
): Finding[] {
  // A limit without a request is also the request.
  const requests = (owner: unknown): boolean =>
    ["requests", "limits"].some((kind) => textOf(valueAt(owner, "resources", kind, resource)) !== undefined);
  if (only === undefined && requests(valueAt(item.object, "spec", "template", "spec"))) return [];
  const lacking = containersOf(item).find(
    ({ container }) => (only ?? container.name) === container.name && !requests(container),
  );
  if (!lacking) return [];
  const other = autoscaler.locate(["spec", "metrics"]);
  const name = textOf(lacking.container.name) || `number ${Number(lacking.path.at(-1)) + 1}`;
  return [
    finding("hpa-no-requests", {
      ...about(item, ...lacking.path, "resources"),
      related: other && [other],
      severity: ambiguous ? "warning" : "error",
      message: `${addressOf(autoscaler)} scales on ${resource} utilization, but container ${name} of ${addressOf(item)} requests none. The autoscaler cannot compute that metric.`,
      fix: `Set resources.requests.${resource} on container ${name}.`,
    }),
  ];
}

function utilizations({ object }: Item): Utilization[] {
  const metrics = itemsOf(valueAt(object, "spec", "metrics"));
  // Without metrics it targets CPU; autoscaling/v1 keeps any others in an annotation.
  if (metrics.length === 0) {
    const others = valueAt(object, "metadata", "annotations", "autoscaling.alpha.kubernetes.io/metrics");
    return others && !valueAt(object, "spec", "targetCPUUtilizationPercentage") ? [] : [{ resource: "cpu" }];
  }
  return metrics.map(fieldsOf).flatMap(({ resource, containerResource }): Utilization[] => {
    const { name, container, target, targetAverageUtilization } = fieldsOf(resource ?? containerResource);
    const share = targetAverageUtilization ?? fieldsOf(target).averageUtilization;
    return share && typeof name === "string" ? [{ resource: name, container: textOf(container) }] : [];
  });
}

/** A LimitRange fills in requests from its `defaultRequest`, or failing that its `default`, `max` or `min`. */
function defaultedRequests(range: Item): string[] {
  return itemsOf(valueAt(range.object, "spec", "limits"))
    .filter((limit) => valueAt(limit, "type") === "Container")
    .flatMap((limit) =>
      ["defaultRequest", "default", "max", "min"].flatMap((key) => Object.keys(fieldsOf(valueAt(limit, key)))),
    )
    .map((resource) => `${namespaceOf(range)} ${resource}`);
}
