import { describe, expect, test } from "vitest";
import { findingsOf, severitiesAndRules } from "../../support/checks.ts";

const object = (apiVersion, kind, name, spec, more = {}) => ({ apiVersion, kind, metadata: { name, ...more }, spec });
const web = (replicas, container = {}, name = "web") =>
  object("apps/v1", "Deployment", name, {
    replicas,
    template: { metadata: { labels: { app: "web" } }, spec: { containers: [{ name: "c", image: "i", ...container }] } },
  });
const budget = (spec, name = "b", more) =>
  object("policy/v1", "PodDisruptionBudget", name, { selector: { matchLabels: { app: "web" } }, ...spec }, more);
const autoscaler = (spec) =>
  object("autoscaling/v2", "HorizontalPodAutoscaler", "h", {
    scaleTargetRef: { kind: "Deployment", name: "web" },
    ...spec,
  });
const CPU = { resources: { requests: { cpu: "1" } } };
const of = (rule, objects, facts) =>
  findingsOf(objects, facts)
    .filter((one) => one.rule === rule)
    .map(({ severity }) => severity);

describe("pdb-blocks-drain", () => {
  const expressions = (operator, values) => ({
    minAvailable: 2,
    selector: { matchExpressions: [{ key: "app", operator, values }] },
  });
  const live = (status) => ({
    ...budget({ minAvailable: 2 }, "b", { uid: "u", generation: 1 }),
    status: { observedGeneration: 1, desiredHealthy: 2, disruptionsAllowed: 0, ...status },
  });

  test.each([
    ["as many as there are", [web(2), budget({ minAvailable: 2 })], ["error"]],
    ["one to spare", [web(3), budget({ minAvailable: 2 })], []],
    ["two workloads together", [web(2), web(1, {}, "more"), budget({ minAvailable: 2 })], []],
    ["a percentage, rounded up", [web(3), budget({ minAvailable: "67%" })], ["error"]],
    ["a percentage with room", [web(3), budget({ minAvailable: "66%" })], []],
    ["a small maxUnavailable, rounded up", [web(1), budget({ maxUnavailable: "1%" })], []],
    ["maxUnavailable 0, whatever it selects", [budget({ maxUnavailable: 0 })], ["error"]],
    ["pods that are not among the inputs", [budget({ minAvailable: 2 })], []],
    ["no pods", [web(0), budget({ maxUnavailable: 0 })], []],
    ["another namespace", [web(2), budget({ minAvailable: 2 }, "b", { namespace: "other" })], []],
    ["replicas left to someone else", [web(undefined), budget({ minAvailable: 1 })], ["warning"]],
    [
      "an autoscaler's minimum",
      [web(undefined, CPU), autoscaler({ minReplicas: 2 }), budget({ minAvailable: 2 })],
      ["error"],
    ],
    [
      "an autoscaler's minimum with room",
      [web(1, CPU), autoscaler({ minReplicas: 3 }), budget({ minAvailable: 2 })],
      [],
    ],
    ["In", [web(2), budget(expressions("In", ["web"]))], ["error"]],
    ["NotIn", [web(2), budget(expressions("NotIn", ["web"]))], []],
    ["Exists", [web(2), budget(expressions("Exists"))], ["error"]],
    ["two budgets on one pod", [web(5), budget({ minAvailable: 1 }), budget({ maxUnavailable: 1 }, "c")], ["error"]],
    ["live, needing all its pods", [live({ expectedPods: 2, currentHealthy: 2 })], ["error"]],
    ["live, with a pod down", [live({ expectedPods: 3, currentHealthy: 2 })], ["warning"]],
  ])("%s", (_, objects, expected) => {
    expect(of("pdb-blocks-drain", objects)).toEqual(expected);
  });

  test("each environment's budget meets its own workload", () => {
    const files = {
      "prod/all.json": JSON.stringify([web(3), budget({ minAvailable: 2 })]),
      "staging/all.json": JSON.stringify([web(1), budget({ maxUnavailable: 1 })]),
    };
    expect(of("pdb-blocks-drain", files)).toEqual([]);
  });
});

describe("autoscalers", () => {
  const metric = (name, target) => ({ metrics: [{ type: "Resource", resource: { name, target } }] });
  const range = object("v1", "LimitRange", "l", { limits: [{ type: "Container", default: { cpu: "1" } }] });

  test.each([
    ["the default metric", [web(undefined), autoscaler({})], ["error hpa-no-requests"]],
    ["a request", [web(undefined, CPU), autoscaler({})], []],
    ["a limit, which is also the request", [web(undefined, { resources: { limits: { cpu: 1 } } }), autoscaler({})], []],
    ["a LimitRange", [web(undefined), autoscaler({}), range], []],
    [
      "another resource",
      [web(undefined, CPU), autoscaler(metric("memory", { averageUtilization: 50 }))],
      ["error hpa-no-requests"],
    ],
    ["an absolute target", [web(undefined), autoscaler(metric("cpu", { averageValue: "1" }))], []],
    ["a Kustomize patch", [web(undefined, { image: undefined }), autoscaler({})], []],
    ["replicas", [web(2, CPU), autoscaler({})], ["warning hpa-replicas-set"]],
    ["a live workload's replicas", [{ ...web(2, CPU), metadata: { name: "web", uid: "u" } }, autoscaler({})], []],
  ])("%s", (_, objects, expected) => {
    expect(severitiesAndRules(findingsOf(objects))).toEqual(expected);
  });
});

test("drain-drops-requests asks a load balancer's pods for a pause that fits their grace", () => {
  const annotations = { "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type": "ip" };
  const service = (more) => object("v1", "Service", "s", { type: "LoadBalancer", selector: { app: "web" } }, more);
  const pausing = (seconds) =>
    web(2, { lifecycle: { preStop: { exec: { command: ["sh", "-c", `sleep ${seconds}`] } } } });
  expect(of("drain-drops-requests", [web(2), service({ annotations })])).toEqual(["warning"]);
  expect(of("drain-drops-requests", [web(2), service()])).toEqual([]);
  expect(of("drain-drops-requests", [pausing(10), service({ annotations })])).toEqual([]);
  expect(of("drain-drops-requests", [pausing(45), service({ annotations })])).toEqual(["warning"]);
});

test("api-removed follows the version", () => {
  const old = [object("batch/v1beta1", "CronJob", "c", {})];
  expect(["1.9", "1.24", "1.25", undefined].map((kubernetes) => of("api-removed", old, { kubernetes }))).toEqual([
    [],
    [],
    ["error"],
    ["error"],
  ]);
});
