import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { Authority } from "../../src/sandbox/certificates/authority.ts";
import { example, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { underTraffic } from "../support/traffic.ts";

sequence();

// No API tells when Traefik has loaded a change, and on a busy machine that takes longer than `up` allows for.
const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 500 });

describe("the nginx example, through the real Traefik", () => {
  const box = new Sandbox(example("5-nginx-hosts.yaml"));
  const releases = async () => (await box.toolJson("helm list -A -o json")).map(({ name }) => name).sort();
  const deployment = () => box.toolJson("kubectl get deployment/app-frontend -n prod -o json");
  let url;
  let httpsUrl;
  let ca;

  afterAll(() => box.stop());

  test("up ends with both hosts served over TLS, and the canary behind its header", async () => {
    await box.run("up --yes");
    const status = await box.json("status");
    expect(status).toMatchObject({
      healthy: true,
      endpoints: [{ kind: "nginx", hosts: ["api.example.com", "app.example.com"] }],
    });
    [{ url, httpsUrl }] = status.endpoints;
    ca = readFileSync((await box.variables()).SLIPWAY_SANDBOX_CA);
    const api = { host: "api.example.com", ca };
    for (const host of status.endpoints[0].hosts)
      await eventually(async () => (await get(httpsUrl, { host, ca })).status).toBe(200);
    expect((await get(httpsUrl, api)).json.workload).toBe("app-api");
    expect((await get(httpsUrl, { ...api, headers: { "X-Canary": "always" } })).json.workload).toBe("app-api-canary");
    expect((await get(httpsUrl, { host: "app.example.com", ca })).json.workload).toBe("app-frontend");
    expect((await get(url, api)).status).toBe(308);
    expect((await get(url, { host: "other.example.com" })).status).toBe(404);
    expect(await releases()).toEqual(["cert-manager", "metrics-server", "traefik"]);
    await box.run("plan --detailed-exitcode");
  });

  test("a rollout, a new route, a certificate from files and an autoscaler fail no request and lose no pod", async () => {
    const authority = await Authority.create("own");
    const own = await authority.issue({ commonName: "own.example.com", hosts: ["own.example.com"] });
    box.write("own.crt", own.certificate);
    box.write("own.key", own.key);
    succeeded(await box.tool("kubectl scale deployment/app-frontend -n prod --replicas=3"));
    box.set({
      "apps.app-api.image": "ghcr.io/example/api:1.5",
      "apps.app-api.canary": undefined,
      "apps.app-frontend.autoscale": { min: 2, max: 4 },
      "apps.app-frontend.routes": [
        { host: "app.example.com", tls: "auto" },
        { host: "own.example.com", tls: { certFile: "own.crt", keyFile: "own.key" }, timeout: "1s" },
        { host: "api.example.com", path: "/ui", match: "exact", tls: "auto" },
      ],
    });
    const requests = [
      { url: httpsUrl, ca, host: "api.example.com" },
      { url: httpsUrl, ca, host: "api.example.com", headers: { "X-Canary": "always" } },
      { url: httpsUrl, ca, host: "app.example.com" },
    ];
    expect((await underTraffic(requests, () => box.run("up --yes"))).failures).toEqual([]);
    await eventually(async () => (await get(httpsUrl, requests[1])).json).toMatchObject({
      workload: "app-api",
      image: "ghcr.io/example/api:1.5",
    });
    expect((await deployment()).spec.replicas).toBe(3);
    for (const request of requests.slice(0, 2))
      expect((await get(`${httpsUrl}/ui`, request)).json.workload).toBe("app-frontend");
    const mine = { host: "own.example.com", ca: authority.certificate };
    expect((await get(httpsUrl, mine)).json.workload).toBe("app-frontend");
    expect((await get(`${httpsUrl}/?delay=3000`, mine)).status).toBe(504);
  });

  test("a second platform uses the controllers that are there, and leaves them there", async () => {
    const apps = {
      blog: {
        image: "ghcr.io/example/blog:1",
        port: 80,
        autoscale: { max: 3 },
        routes: [{ host: "blog.example.com" }],
      },
    };
    box.write(
      "guest.yaml",
      JSON.stringify({ slipway: 1, name: "guest", kubernetes: "1.34", existing: { context: "prod" }, apps }),
    );
    await box.run("up --yes -f guest.yaml");
    await eventually(async () => (await get(url, { host: "blog.example.com" })).json?.workload).toBe("blog");
    const { changes } = JSON.parse((await box.run("plan --json -f guest.yaml")).stdout);
    expect(changes).toEqual([]);
    await box.run("down --yes -f guest.yaml");
    expect(await releases()).toEqual(["cert-manager", "metrics-server", "traefik"]);
  });

  test("down leaves no release and no namespace", async () => {
    await box.run("down --yes");
    expect(await releases()).toEqual([]);
    const { items } = await box.toolJson("kubectl get namespaces -o json");
    expect(items.map(({ metadata }) => metadata.name).filter((name) => !/^(default|kube-)/.test(name))).toEqual([]);
  });
});
