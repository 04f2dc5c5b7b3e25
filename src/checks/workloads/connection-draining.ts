import { fieldsOf, textMapOf, valueAt } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { readIngress } from "../../routing/ingress.ts";
import type { ObjectFacts } from "../facts/objects.ts";
import { finding } from "../rules/index.ts";
import { about, addressOf, containersOf, countOf, type Item, namespaceOf, ofKind } from "./read.ts";
import type { WorkloadIndex } from "./workload-index.ts";

const ALB_TARGET_TYPE = "alb.ingress.kubernetes.io/target-type";
const NLB = "service.beta.kubernetes.io/aws-load-balancer-";
const DEFAULT_GRACE_SECONDS = 30;

/** A load balancer whose targets are pods keeps sending requests to a terminating pod for some seconds. */
export function checkDraining({ objects }: ObjectFacts, workloadIndex: WorkloadIndex): Finding[] {
  const routed = new Map<string, string | undefined>();
  for (const { object } of ofKind(objects, "Ingress", /^(networking\.k8s\.io|extensions)\//)) {
    const targetType = textMapOf(object.metadata.annotations).get(ALB_TARGET_TYPE);
    if (targetType === undefined) continue;
    const { rules, defaultBackend } = readIngress(object);
    for (const backend of [defaultBackend, ...rules.flatMap(({ paths = [] }) => paths.map((path) => path.backend))]) {
      if (backend?.target) routed.set(`${backend.target.namespace}/${backend.target.service}`, targetType);
    }
  }
  const behind = new Map<Item, Item>();
  for (const service of ofKind(objects, "Service", /^v1$/)) {
    const { metadata, spec } = service.object;
    const annotations = textMapOf(metadata.annotations);
    const { type, selector } = fieldsOf(spec);
    const alb = annotations.get(ALB_TARGET_TYPE) ?? routed.get(`${namespaceOf(service)}/${metadata.name}`);
    const nlb = annotations.get(`${NLB}nlb-target-type`) === "ip" || annotations.get(`${NLB}type`) === "nlb-ip";
    if ((alb !== "ip" && !(nlb && type === "LoadBalancer")) || textMapOf(selector).size === 0) continue;
    for (const { item } of workloadIndex.selected(service, { matchLabels: selector })) behind.set(item, service);
  }
  return [...behind].flatMap(([workload, service]) => missingPreStop(workload, service));
}

function missingPreStop(workload: Item, service: Item): Finding[] {
  const containers = containersOf(workload);
  const hooks = containers.map(({ container }) => valueAt(container, "lifecycle", "preStop")).filter(Boolean);
  const opening = `The pods of ${addressOf(workload)} are a load balancer's targets through ${addressOf(service)}`;
  if (hooks.length === 0) {
    const message = `${opening}, and have no preStop sleep. Unless the program keeps serving after SIGTERM, each rollout and drain fails some requests.`;
    return [finding("drain-drops-requests", { ...about(workload, ...(containers[0]?.path ?? [])), message })];
  }
  const gracePath = ["spec", "template", "spec", "terminationGracePeriodSeconds"];
  const grace = countOf(valueAt(workload.object, ...gracePath)) ?? DEFAULT_GRACE_SECONDS;
  const pause = Math.max(...hooks.map(pauseOf));
  if (pause < grace) return [];
  return [
    finding("drain-drops-requests", {
      ...about(workload, ...gracePath),
      message: `${opening}, and are killed after ${grace} s, before their ${pause} s preStop sleep ends. Requests in flight then fail.`,
      fix: `Set terminationGracePeriodSeconds above ${pause}.`,
    }),
  ];
}

function pauseOf(hook: unknown): number {
  const command = JSON.stringify(valueAt(hook, "exec", "command") ?? []);
  return countOf(valueAt(hook, "sleep", "seconds")) ?? Number(/\bsleep[", ]+(\d+)/.exec(command)?.[1] ?? 0);
}
