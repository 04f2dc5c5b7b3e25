import { afterAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { underTraffic } from "../support/traffic.ts";

sequence();

const FOREIGN_INGRESS = {
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { name: "foreign", namespace: "default", annotations: { "alb.ingress.kubernetes.io/group.name": "loja" } },
  spec: { ingressClassName: "alb", rules: [{ host: "foreign.example.com" }] },
};

describe("routes on an ALB", () => {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  const endpoint = async (name) => (await box.json("status")).endpoints.find((one) => one.name === name);
  const findings = async () => JSON.parse((await box.attempt("plan --json")).stdout).findings;
  let url;

  afterAll(() => box.stop());

  test("a new app, a moved route, a canary and a new image fail no request", async () => {
    await box.run("up --yes");
    ({ url } = await endpoint("loja"));
    box.set({
      "apps.docs": {
        namespace: "docs",
        image: "ghcr.io/example/docs:1",
        port: 80,
        routes: [{ path: "/api/docs" }, { path: "/help", timeout: "2m" }],
      },
      "apps.api.canary": { image: "ghcr.io/example/api:1.5", header: "X-Canary", weight: 50 },
      "apps.web.image": "public.ecr.aws/nginx/nginx:next",
    });
    const requests = [
      { url },
      { url: `${url}/api/x` },
      { url: `${url}/api/docs/x` },
      { url: `${url}/api`, headers: { "X-Canary": "always" } },
    ];
    const seen = await underTraffic(requests, async () => {
      await box.run("up --yes");
      expect((await get(`${url}/api/docs/x`)).json.workload).toBe("docs");
      expect((await get(url)).json.image).toMatch(/:next$/);
      const flagged = await Promise.all(
        Array.from({ length: 10 }, () => get(`${url}/api`, { headers: { "X-Canary": "always" } })),
      );
      expect(new Set(flagged.map(({ json }) => json.workload))).toEqual(new Set(["api-canary"]));
      const plain = await Promise.all(Array.from({ length: 40 }, () => get(`${url}/api`)));
      expect(new Set(plain.map(({ json }) => json.workload))).toEqual(new Set(["api", "api-canary"]));

      box.set({
        "apps.docs": undefined,
        "apps.api.canary": undefined,
        "apps.web.routes": [{ path: "/api/docs" }, { path: "/" }],
      });
      await box.run("up --yes");
      expect((await get(`${url}/api/docs/x`)).json.workload).toBe("web");
    });
    expect(seen.failures).toEqual([]);
    expect(seen.requests).toBeGreaterThan(100);
  });

  test("TLS and plain routes share a group; internal routes and `expose` get their own load balancers", async () => {
    await box.toolJson("aws acm request-certificate --domain-name secure.example.com --validation-method DNS");
    box.set({
      "apps.web.routes": [{ path: "/" }, { host: "secure.example.com", tls: "auto" }],
      "apps.api.routes": [{ path: "/api" }, { host: "secure.example.com", path: "/api" }, { scheme: "internal" }],
      "apps.broker": { image: "ghcr.io/example/broker:1", port: 5672, expose: { scheme: "internal" } },
    });
    await box.run("up --yes");
    const { endpoints } = await box.json("status");
    expect(endpoints.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
      "alb loja",
      "alb loja-internal",
      "nlb broker",
    ]);
    const [shop, internal, broker] = endpoints;
    const secure = {
      host: "secure.example.com",
      ca: box.read((await box.variables()).SLIPWAY_SANDBOX_CA.replace(box.dir, "")),
    };
    expect((await get(shop.url)).json.workload).toBe("web");
    expect((await get(shop.url, secure)).headers.location).toMatch(/^https:\/\/secure\.example\.com/);
    expect((await get(shop.httpsUrl, secure)).json.workload).toBe("web");
    expect((await get(`${shop.url}/api`, secure)).json.workload).toBe("api");
    expect((await get(`${shop.httpsUrl}/api`, secure)).json.workload).toBe("api");
    expect((await get(internal.url)).json.workload).toBe("api");
    expect((await get(broker.url.replace("tcp:", "http:"))).json.workload).toBe("broker");
  });

  test("plan warns of another owner's Ingress in our group, and refuses to lose an address", async () => {
    succeeded(await box.tool("kubectl apply -f -", { input: JSON.stringify(FOREIGN_INGRESS) }));
    box.set({
      "apps.broker.expose.scheme": "internet-facing",
      "apps.web.routes": [{ path: "/" }, { host: "unknown.example.com", tls: "auto" }],
      "apps.api.routes": [{ path: "/api" }, { scheme: "internal", group: "renamed" }],
    });
    const found = await findings();
    expect(found).toContainEqual(
      expect.objectContaining({ rule: "certificate-missing", message: expect.stringContaining("unknown.example.com") }),
    );
    expect(found).toContainEqual(expect.objectContaining({ severity: "warning", resource: "Ingress/default/foreign" }));
    expect(
      found
        .filter(({ rule }) => rule === "alb-replaced")
        .map(({ message }) => message)
        .sort(),
    ).toEqual([
      expect.stringMatching(/Service\/shop\/broker would be replaced/),
      expect.stringMatching(/"loja-internal" would be deleted/),
    ]);
  });
});
