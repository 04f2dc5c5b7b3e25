import { expect, test } from "vitest";
import { describeDifferences, differences } from "../../../src/operations/cluster/objects/difference.ts";
import { targetHealthProblem } from "../../../src/operations/cluster/routes/states.ts";
import { stageRouteChange } from "../../../src/operations/cluster/routes/warm-up.ts";
import { RouteModel } from "../../../src/routing/model.ts";
import { APP, EKS, rendered } from "../render/support.ts";

const model = new RouteModel();

test("a live object's defaults and sidecars are no difference; a changed or missing field is", () => {
  const live = { containers: [{ name: "mesh" }, { name: "api", image: "a", pull: "Always" }] };
  expect(differences(live, { containers: [{ name: "api", image: "a" }] }, "stated")).toEqual([]);
  const found = differences(live, { containers: [{ name: "api", image: "b", args: ["x"] }] }, "stated");
  expect(describeDifferences(found, "shown")).toEqual([
    'containers[api].image: "a" -> "b"',
    'containers[api].args: (none) -> ["x"]',
  ]);
  expect(describeDifferences(found, "hidden")).toEqual([
    "containers[api].image: changed",
    "containers[api].args: added",
  ]);
});

test.each([
  [{ a: "healthy" }, { a: { ready: true } }, undefined],
  [{ a: "healthy", b: "initial" }, { a: { ready: true }, b: { ready: true } }, "1 of 2 pods of s are healthy targets"],
  [
    { a: "healthy", b: "healthy" },
    { a: { ready: true }, b: { ready: false, terminating: true } },
    "old pods of s still get traffic",
  ],
  [{ a: "healthy", b: "draining" }, { a: { ready: true }, b: { ready: false, terminating: true } }, undefined],
  [{}, { a: { ready: false } }, "no pod of s is ready"],
  [{ "i-1": "healthy", "i-2": "unhealthy" }, { a: { ready: true } }, undefined],
  [{}, {}, undefined],
])("targets %j with pods %j", (targets, pods, pending) => {
  const endpoints = Object.entries(pods).map(([address, conditions]) => ({ addresses: [address], conditions }));
  expect(
    targetHealthProblem(
      "s",
      Object.entries(targets).map(([id, state]) => ({ id, state })),
      [{ endpoints }],
    ),
  ).toBe(pending);
});

test("a new route waits behind all others, also for a run that takes over from a killed one", () => {
  const [old, added] = rendered({ ...EKS, apps: { api: { ...APP, routes: [{}, { path: "/new" }] } } }).all("Ingress");
  const serving = { ...old, status: { loadBalancer: { ingress: [{ hostname: "alb" }] } } };
  const order = ({ desired }) => desired.metadata.annotations["alb.ingress.kubernetes.io/group.order"];
  expect(stageRouteChange(model, [{ desired: added }], [])).toMatchObject({
    atOnce: [{ desired: added }],
    warmUps: [],
  });
  const first = stageRouteChange(model, [{ desired: added }], [serving]);
  const resumed = stageRouteChange(model, [{ desired: added, live: first.warmUps[0].desired }], [serving]);
  for (const { atOnce, warmUps, afterwards } of [first, resumed])
    expect([atOnce, warmUps.map(order), afterwards.map(order)]).toEqual([[], ["1000"], ["994"]]);
});
