import { createServer } from "node:http";
import { expect, test } from "vitest";
import { CHARTS } from "../../../src/catalog/charts.ts";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { findRoutes } from "../../../src/rehearsal/routes.ts";
import { renderCluster } from "../../../src/render/cluster.ts";
import { eksProfile } from "../../../src/render/eks/profile.ts";
import { shop } from "../../support/eks.ts";

const tls = { certificateArn: "arn:aws:acm:us-east-1:111122223333:certificate/abc" };
const SECURED = {
  "apps.web.routes": [{ host: "shop.example.com", tls }],
  "apps.web.canary": { image: "example/web:2", header: "X-Next" },
};

function objectsOf(edits) {
  const loaded = shop(edits);
  return renderCluster(loaded, eksProfile(loaded, resolveEks(loaded, undefined, {}), undefined)).objects;
}

test("a route that redirects to HTTPS is asked there, a canary with its header, and one that the new spec removes is not asked", async () => {
  const server = createServer(({ url }, response) => {
    if (url.startsWith("/80/")) response.writeHead(301).end();
    else response.end('{"namespace":"loja","workload":"web"}');
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const base = `http://127.0.0.1:${server.address().port}`;
  const environment = { loadBalancerUrl: async (_address, _protocol, port) => `${base}/${port}` };
  const status = { loadBalancer: { ingress: [{ hostname: "balancer" }] } };
  const live = objectsOf(SECURED)
    .map((object) => ({ ...object, status }))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const client = { list: async ({ kind }) => live.filter((object) => object.kind === kind) };

  const next = objectsOf({ ...SECURED, "apps.api": undefined });
  const routes = await findRoutes(environment, client, next, new AbortController().signal);
  server.close();
  expect(routes).toMatchObject([
    { name: "alb/loja /api", skipped: "the new spec removes it" },
    { name: "alb/loja shop.example.com/", url: `${base}/443/`, workload: "loja/web" },
    { name: "alb/loja shop.example.com/ (X-Next: always)", headers: { "X-Next": "always" } },
  ]);
});

test("traffic reaches unlabelled LoadBalancer Services, but not that of the ingress controller", async () => {
  const server = createServer((_request, response) => response.end('{"namespace":"a","workload":"db"}'));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const environment = { loadBalancerUrl: async () => `tcp://127.0.0.1:${server.address().port}` };
  const service = (namespace, name, annotations) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace, name, annotations },
    spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
    status: { loadBalancer: { ingress: [{ hostname: namespace }] } },
  });
  const live = [
    service("a", "db"),
    service("b", "db"),
    service(CHARTS.traefik.namespace, "traefik", { "meta.helm.sh/release-name": "traefik" }),
  ];
  const client = { list: async ({ kind }) => live.filter((object) => object.kind === kind) };
  const routes = await findRoutes(environment, client, [], new AbortController().signal);
  server.close();
  expect(routes).toMatchObject([
    { name: "nlb/a/db", workload: "a/db" },
    { name: "nlb/b/db", workload: "a/db" },
  ]);
});
