import { afterAll, expect, test } from "vitest";
import { example } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { killed } from "../support/kill.ts";
import { Sandbox } from "../support/sandbox.ts";
import { underTraffic } from "../support/traffic.ts";

const box = new Sandbox(example("1-alb-shop.yaml"));
afterAll(() => box.stop());

async function attributes() {
  const { LoadBalancers } = await box.toolJson("aws elbv2 describe-load-balancers");
  const arn = LoadBalancers.find(({ Type }) => Type === "application").LoadBalancerArn;
  const { Attributes } = await box.toolJson(`aws elbv2 describe-load-balancer-attributes --load-balancer-arn ${arn}`);
  return Object.fromEntries(Attributes.map(({ Key, Value }) => [Key, Value]));
}

test("on an ALB, new ports drop no request, and settings that are taken out go back to their defaults", async () => {
  const annotations = { "alb.ingress.kubernetes.io/load-balancer-attributes": "routing.http2.enabled=false" };
  box.set({
    "apps.api.canary": { image: "ghcr.io/example/api:1.5", header: "X-Canary", weight: 50, replicas: 1 },
    "apps.api.routes": [{ path: "/api" }, { path: "/", host: "slow.example.com", timeout: "2m" }],
    "apps.api.expose": { port: 5000 },
    "ingress.nginx": { replicas: 1 },
    patches: { "Ingress/loja/web-*": { metadata: { annotations } } },
  });
  await box.run("up --yes");
  expect(await attributes()).toMatchObject({ "idle_timeout.timeout_seconds": "120", "routing.http2.enabled": "false" });
  const { endpoints } = await box.json("status");
  const [{ url }, , exposed] = endpoints;

  box.set({ "apps.web.port": 8000, "apps.api.port": 9090, "apps.api.routes": [{ path: "/api" }], patches: undefined });
  const requests = [
    { url },
    { url: `${url}/api` },
    { url: `${url}/api`, headers: { "X-Canary": "always" } },
    { url: exposed.url.replace("tcp:", "http:") },
  ];
  const seen = await underTraffic(requests, async () => {
    expect(await killed(box, "up --yes", { at: /Wait for rollouts/ })).toBe(true);
    await box.run("up --yes");
  });
  expect([seen.failures, seen.workloads]).toEqual([[], new Set(["web", "api", "api-canary"])]);
  expect((await get(`${url}/api`, { headers: { "X-Canary": "always" } })).json.workload).toBe("api-canary");
  const { items } = await box.toolJson("kubectl get services -n loja -o json");
  expect(items.map(({ spec }) => spec.ports.map(({ port }) => port).sort())).toEqual([[5000, 9090], [9090], [8000]]);
  expect(await attributes()).toMatchObject({ "idle_timeout.timeout_seconds": "60", "routing.http2.enabled": "true" });
  await box.run("plan --detailed-exitcode");
});
