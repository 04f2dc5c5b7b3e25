import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ClusterSandbox, eventually } from "../support/bare-eks.ts";
import { example, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { albIngress, deployment, namespace, nginxIngress, service } from "../support/ingresses.ts";
import { reached } from "../support/kill.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const box = new ClusterSandbox(example("1-alb-shop.yaml"));

const route = (name, line, annotations) =>
  albIngress(`hand/${name}`, [line], { scheme: "internet-facing", ...annotations });
const addressOf = async (name) => (await box.show("ingress", `hand/${name}`)).status.loadBalancer.ingress?.[0].hostname;
const serves = (url, workload, options) =>
  eventually(async () => expect((await get(url, options)).json?.workload).toBe(workload));
const warns = (name, pattern) =>
  eventually(async () =>
    expect(await box.kubectl(`get events -n hand --field-selector involvedObject.name=${name}`)).toMatch(pattern),
  );

/** What `check --live` says of the cluster as it would be with these objects. */
async function verdictsOn(...items) {
  box.write("change.json", JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  const { stdout, all } = await box.attempt("check --live --json change.json");
  if (!stdout) throw new Error(all);
  return JSON.parse(stdout).findings.map(({ severity, rule }) => `${severity} ${rule}`);
}

beforeAll(async () => {
  box.set({ "ingress.alb.chartVersion": "1.8.3" });
  await box.run("up --yes");
  await box.open({ eksCluster: "shop", region: "us-east-1" });
  await box.apply(namespace("hand"), ...["hand/web", "hand/api"].flatMap((key) => [deployment(key), service(key)]));
});
afterAll(() => box.stop());

describe("the load balancer controller", () => {
  test("a chart that is upgraded alone is denied its new calls; up brings the policy along", async () => {
    const release = "aws-load-balancer-controller";
    const chart = `${release} --repo ${(await box.variables()).SLIPWAY_CHART_MIRROR} --version 3.4.0`;
    succeeded(await box.tool(`helm upgrade ${release} ${chart} -n kube-system --reset-then-reuse-values --wait`));
    await eventually(() => box.apply(route("denied", "/ web")));
    await warns("denied", /AccessDenied.*DescribeListenerAttributes/);
    expect(await addressOf("denied")).toBeUndefined();

    box.set({ "ingress.alb.chartVersion": "3.4.0" });
    await box.run("up --yes");
    await serves(await box.urlOf("ingress", "hand/denied"), "web");
    await box.kubectl("delete ingress denied -n hand");
  });

  test("while its webhook does not serve, kubectl cannot create a Service; up waits, and then creates it", async () => {
    const nodes = (verb) => box.kubectl(`${verb} -l kubernetes.io/os`);
    onTestFinished(() => nodes("uncordon"));
    await nodes("cordon");
    await box.kubectl("delete pods -n kube-system -l app.kubernetes.io/name=aws-load-balancer-controller");
    const early = await box.tool("kubectl create service clusterip early --tcp 80");
    expect(early.stderr).toContain('failed calling webhook "mservice.elbv2.k8s.aws"');

    box.set({ "apps.docs": { namespace: "loja", image: "example/docs:1", port: 80, routes: [{ path: "/docs" }] } });
    const running = box.attempt("up --yes");
    const waited = await reached(running, /chart aws-load-balancer-controller .*waiting:/);
    await nodes("uncordon");
    succeeded(await running);
    expect(waited).toBe(true);
    await serves(`${(await box.json("status")).endpoints[0].url}/docs`, "docs");
  });
});

describe("Ingresses that are applied by hand", () => {
  afterEach(() => box.kubectl("delete ingress --all -n hand --timeout=2m"));

  test("one gets no address while the subnets are tagged for another cluster only", async () => {
    const subnets = (await box.json("status")).outputs.public_subnet_ids.join(" ");
    const tags = async (verb, tag) =>
      succeeded(await box.tool(`aws ec2 ${verb}-tags --resources ${subnets} --tags ${tag}`));
    await tags("delete", "Key=kubernetes.io/cluster/shop");
    await tags("create", "Key=kubernetes.io/cluster/other,Value=shared");
    await box.apply(route("homeless", "/ web"));
    await warns("homeless", /couldn't auto-discover subnets.*2 are tagged for other clusters/);
    expect(await addressOf("homeless")).toBeUndefined();

    await tags("create", "Key=kubernetes.io/cluster/shop,Value=shared");
    await serves(await box.urlOf("ingress", "hand/homeless"), "web");
  });

  test.for([
    ["/* as a Prefix", "route-wildcard-in-path", route("wild", "/* web", { "group.order": 9 }), /wildcards/],
    ["another scheme", "alb-group-conflict", route("odd", "/odd web", { scheme: "internal" }), /conflicting scheme/i],
  ])("a member with %s freezes its whole group, and check says %s", async ([, rule, spoiler, event]) => {
    await box.apply(route("web", "/ web", { "group.order": 2 }));
    const url = await box.urlOf("ingress", "hand/web");
    await serves(`${url}/api`, "web");
    expect(await verdictsOn(spoiler)).toContain(`error ${rule}`);

    const name = `after-${spoiler.metadata.name}`;
    await box.apply(spoiler, route(name, "/api api", { "group.order": 1 }));
    await warns(name, event);
    expect([await addressOf(name), (await get(`${url}/api`)).json.workload]).toEqual([undefined, "web"]);
    await box.kubectl(`delete ingress ${spoiler.metadata.name} -n hand`);
    await serves(`${url}/api`, "api");
  });

  test("a catch-all with a lower order swallows /api, and check says route-shadowed", async () => {
    const routes = (order) => [route("web", "/ web", { "group.order": order }), route("api", "/api api")];
    expect(await verdictsOn(...routes(1))).not.toContain("error route-shadowed");
    await box.apply(...routes(1));
    const url = await box.urlOf("ingress", "hand/api");
    await serves(`${url}/api`, "api");

    expect(await verdictsOn(...routes(-1))).toContain("error route-shadowed");
    await box.apply(...routes(-1));
    await serves(`${url}/api`, "web");
  });

  test.for([
    ["group name", { "group.name": "renamed" }],
    ["scheme", { scheme: "internal" }],
  ])("a new %s replaces the load balancer and its DNS name, and check says alb-replaced", async ([, edit]) => {
    await box.apply(route("web", "/ web"));
    await box.urlOf("ingress", "hand/web");
    const before = await addressOf("web");
    expect(await verdictsOn(route("web", "/ web", edit))).toContain("error alb-replaced");

    await box.apply(route("web", "/ web", edit));
    await eventually(async () => {
      const names = await box.toolJson("aws elbv2 describe-load-balancers --query LoadBalancers[].DNSName");
      expect(names).not.toContain(before);
      expect(names).toContain(await addressOf("web"));
    });
  });

  test("on Traefik a regular expression spreads to its neighbour, and one that looks ahead is dropped; check says both", async () => {
    const controller = { controller: "k8s.io/ingress-nginx" };
    const plain = nginxIngress("hand/plain", ["shop.test/api api"]);
    const regex = nginxIngress("hand/regex", ["~shop.test/files/(?!private).* web"], { "use-regex": true });
    await box.apply(
      { apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata: { name: "nginx" }, spec: controller },
      plain,
    );
    box.write("routes.json", JSON.stringify({ apiVersion: "v1", kind: "List", items: [plain, regex] }));
    const { findings } = JSON.parse((await box.slipway("check --json routes.json")).stdout);
    expect(findings.map(({ rule }) => rule)).toEqual(
      expect.arrayContaining(["nginx-regex-spreads", "nginx-traefik-differs"]),
    );

    const providers = { kubernetesIngress: { enabled: false }, kubernetesIngressNGINX: { enabled: true } };
    await box.helm("traefik", "traefik", "traefik", { ingressClass: { enabled: false }, providers });
    const [url, host] = [await box.urlOf("service", "traefik/traefik"), { host: "shop.test" }];
    await serves(`${url}/api`, "api", host);
    expect((await get(`${url}/APIARY`, host)).status).toBe(404);
    await box.apply(regex);
    await serves(`${url}/APIARY`, "api", host);
    expect((await get(`${url}/files/public`, host)).status).toBe(404);
  });
});

test("each kubectl apply takes an autoscaler's pods away, and check says hpa-replicas-set", async () => {
  const scaled = deployment("hand/scaled", { replicas: 1, resources: { requests: { cpu: "10m" } } });
  const autoscaler = {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: scaled.metadata,
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "scaled" },
      minReplicas: 3,
      maxReplicas: 4,
    },
  };
  const apply = (object) => box.toolJson("kubectl apply -o json -f -", { input: JSON.stringify(object) });
  expect(await verdictsOn(scaled, autoscaler)).toContain("warning hpa-replicas-set");
  await apply(scaled);
  await apply(autoscaler);
  await eventually(async () => expect((await box.show("deployment", "hand/scaled")).spec.replicas).toBe(3));
  expect((await apply(scaled)).spec.replicas).toBe(1);
});
