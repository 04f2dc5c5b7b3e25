import { expect, test } from "vitest";
import { droppedIngressClasses } from "../../../src/operations/cluster/routes/dropped-classes.ts";
import { EXISTING, rendered } from "../render/support.ts";

const KEPT = { providers: { kubernetesIngressNGINX: { controllerClass: "k8s.io/ingress-nginx" } } };
const ingressClass = (name) => ({
  kind: "IngressClass",
  metadata: { name },
  spec: { controller: "k8s.io/ingress-nginx" },
});
const ingress = (ingressClassName) => ({
  kind: "Ingress",
  metadata: { name: "blog", namespace: "web" },
  spec: { ingressClassName },
});
const pod = (namespace) => ({ kind: "Pod", metadata: { name: "controller", namespace } });
const CLUSTER = [ingressClass("nginx"), ingressClass("second"), ingress("nginx"), pod("traefik")];

test.each([
  ["is refused when nothing else would serve it", {}, [ingress("second")], ["IngressClass/second"]],
  ["passes when another controller runs", {}, [ingress("second"), pod("private")], []],
  ["passes when no Ingress uses it", {}, [], []],
  ["does not happen when the spec keeps it", KEPT, [ingress("second")], []],
])("dropping a second IngressClass %s", async (_name, values, objects, refused) => {
  const { charts } = rendered({ ...EXISTING, ingress: { nginx: { values } } });
  const releases = charts.map((desired) => ({ desired, live: { values: {} } }));
  const client = { list: async ({ kind }) => [...CLUSTER, ...objects].filter((object) => object.kind === kind) };
  expect((await droppedIngressClasses(client, releases)).map(({ resource }) => resource)).toEqual(refused);
});
