import { expect, test } from "vitest";
import { droppedTraefikResources } from "../../../src/operations/cluster/routes/traefik-resources.ts";
import { EXISTING, rendered } from "../render/support.ts";

const provider = (enabled) => ({ providers: { kubernetesCRD: { enabled } } });
const ROUTE = { kind: "IngressRoute", metadata: { name: "blog", namespace: "web" } };
const OURS = { ...ROUTE, metadata: { ...ROUTE.metadata, labels: { "slipway.dev/platform": "shop" } } };

test.each([
  ["is refused when the spec is silent", {}, {}, [ROUTE], ["IngressRoute/web/blog"]],
  ["passes when the spec turns them off", {}, provider(false), [ROUTE], []],
  ["does not happen when the spec keeps them on", {}, provider(true), [ROUTE], []],
  ["passes when they were off already", provider(false), {}, [ROUTE], []],
  ["passes when all are the platform's own", {}, {}, [OURS], []],
])("dropping Traefik's custom resources %s", async (_name, installed, values, objects, refused) => {
  const { loaded, charts } = rendered({ ...EXISTING, ingress: { nginx: { values } } });
  const releases = charts.map((desired) => ({ desired, live: { values: installed } }));
  const client = { list: async ({ kind }) => objects.filter((object) => object.kind === kind) };
  expect((await droppedTraefikResources(loaded, client, releases)).map(({ resource }) => resource)).toEqual(refused);
});
