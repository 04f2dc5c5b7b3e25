import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { get, startTrap } from "../support/http.ts";
import { Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const HAND_WRITTEN = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-hand
  namespace: loja
  annotations:
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
`;

describe("the shop, from one file to a served request and back", () => {
  const box = new Platform(example("1-alb-shop.yaml"));
  let trap;
  let hostile;
  let before;
  let url;

  beforeAll(async () => {
    // The sandbox starts from, and is used in, a shell whose every AWS and Kubernetes setting leads to the trap.
    trap = await startTrap();
    box.write("aws-config", `[profile trap]\nregion = us-east-1\nendpoint_url = ${trap.url}\n`);
    box.write(
      "trap-kubeconfig",
      JSON.stringify({
        apiVersion: "v1",
        kind: "Config",
        "current-context": "trap",
        clusters: [{ name: "trap", cluster: { server: trap.url } }],
        users: [{ name: "trap", user: {} }],
        contexts: [{ name: "trap", context: { cluster: "trap", user: "trap" } }],
      }),
    );
    const env = {
      AWS_PROFILE: "trap",
      AWS_CONFIG_FILE: box.path("aws-config"),
      AWS_ENDPOINT_URL: trap.url,
      AWS_ENDPOINT_URL_EKS: trap.url,
      AWS_ENDPOINT_URL_STS: trap.url,
      HELM_KUBEAPISERVER: trap.url,
      KUBECONFIG: box.path("trap-kubeconfig"),
    };
    hostile = { env };
    succeeded(await box.slipway("sandbox start", hostile));
    before = await box.inventory();
  });

  afterAll(async () => {
    trap.close();
    await box.stop();
  });

  test("up ends with the routes serving, the most specific first", async () => {
    const { stdout, stderr } = await box.run("up --yes", hostile);
    const status = JSON.parse((await box.run("status --json", hostile)).stdout);
    expect(status).toMatchObject({ name: "shop", healthy: true, kubernetes: "1.36" });
    expect(status.endpoints).toMatchObject([{ name: "loja", kind: "alb" }]);
    url = status.endpoints[0].url;
    expect(stdout).toContain(url);
    expect(stderr).toMatch(/created aws_eks_cluster\.main/);
    expect((await get(`${url}/`)).json).toMatchObject({ workload: "web", namespace: "loja" });
    expect((await get(`${url}/api/x`)).json).toMatchObject({ workload: "api", path: "/api/x" });
    expect((await get(`${url}/apix`)).json.workload).toBe("web");
    expect(Object.keys(status.outputs)).toEqual(
      expect.arrayContaining([
        "cluster_name",
        "cluster_id",
        "kubernetes_version",
        "cluster_endpoint",
        "cluster_certificate_authority_data",
        "vpc_id",
        "public_subnet_ids",
        "private_subnet_ids",
        "kubeconfig_command",
        "lb_controller_role_arn",
        "lb_controller_chart_version",
      ]),
    );
  });

  test("a second plan is empty", async () => {
    const plan = await box.attempt("plan --detailed-exitcode --json", hostile);
    expect(JSON.parse(plan.stdout).changes).toEqual([]);
    expect(plan.exitCode).toBe(0);
  });

  test("the real clients work unchanged", async () => {
    const { Subnets } = await box.toolJson(
      "aws ec2 describe-subnets --filters Name=tag-key,Values=kubernetes.io/role/elb",
    );
    expect(Subnets).toHaveLength(2);
    const { associations } = await box.toolJson("aws eks list-pod-identity-associations --cluster-name shop");
    expect(associations).toMatchObject([{ namespace: "kube-system", serviceAccount: "aws-load-balancer-controller" }]);
    const { TargetGroups } = await box.toolJson("aws elbv2 describe-target-groups");
    expect(TargetGroups.map((group) => [group.TargetType, group.HealthCheckPath]).sort()).toEqual([
      ["ip", "/"],
      ["ip", "/healthz"],
    ]);
    const balancer = TargetGroups[0].LoadBalancerArns[0];
    const { Listeners } = await box.toolJson(`aws elbv2 describe-listeners --load-balancer-arn ${balancer}`);
    const { Rules } = await box.toolJson(`aws elbv2 describe-rules --listener-arn ${Listeners[0].ListenerArn}`);
    expect(JSON.stringify(Rules.find((rule) => rule.Priority === "1").Conditions)).toContain("/api/*");
    expect(await box.toolJson("helm list -A -o json")).toMatchObject([
      { name: "aws-load-balancer-controller", namespace: "kube-system", status: "deployed" },
    ]);
    succeeded(await box.tool("aws eks update-kubeconfig --name shop --kubeconfig from-aws"));
    const ingresses = await box.toolJson("kubectl --kubeconfig from-aws get ingress -n loja -o json");
    expect(ingresses.items.length).toBeGreaterThan(0);
  });

  test("the kubeconfig works in any shell, and no token is stored anywhere", async () => {
    box.write("ours", (await box.run("kubeconfig", hostile)).stdout);
    const { PATH } = await box.variables();
    const nodes = await box.exec("kubectl", ["--kubeconfig", "ours", "get", "nodes", "-o", "name"], { env: { PATH } });
    expect(succeeded(nodes).stdout.split("\n")).toHaveLength(2);
    const stored = readdirSync(box.dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && (entry.name === "ours" || /\/(platforms|logs)\b/.test(entry.parentPath)))
      .map((entry) => `${entry.parentPath}/${entry.name}`);
    expect(stored.some((path) => path.endsWith("terraform.tfstate"))).toBe(true);
    expect(stored.filter((path) => readFileSync(path).includes("k8s-aws-v1."))).toEqual([]);
  });

  test("a new instance type replaces the node group, and drops no request", async () => {
    const [old] = await box.groups();
    box.set({ "eks.pools.general.instanceTypes": ["t3.large"] });
    expect(await box.failuresDuring(() => box.run("up --yes", hostile))).toEqual([]);
    const [replacement, ...others] = await box.groups();
    expect([replacement === old, others, await box.size(replacement)]).toEqual([false, [], 2]);
  });

  test("a hand-written Ingress works beside ours", async () => {
    succeeded(await box.tool("kubectl apply -f -", { input: HAND_WRITTEN }));
    const addressed = "--for=jsonpath={.status.loadBalancer.ingress[0].hostname}";
    succeeded(await box.tool(`kubectl -n loja wait ingress/by-hand ${addressed} --timeout=180s`));
    expect((await box.toolJson("aws elbv2 describe-load-balancers")).LoadBalancers).toHaveLength(2);
  });

  test("a new image rolls out, and an app removed from the spec is pruned while others' objects are kept", async () => {
    box.set({ "apps.web.image": "public.ecr.aws/nginx/nginx:1.29", "apps.api": undefined });
    const { stdout } = await box.run("up --yes", hostile);
    expect(stdout).toContain("~ Deployment/loja/web");
    expect(stdout).toContain("- Deployment/loja/api");
    expect(stdout).not.toContain("aws_");
    await expect
      .poll(async () => (await get(`${url}/api/x`)).json, { timeout: 60_000, interval: 500 })
      .toMatchObject({ workload: "web", image: "public.ecr.aws/nginx/nginx:1.29" });
    const left = succeeded(await box.tool("kubectl -n loja get deployments,services,ingresses -o name")).stdout;
    expect(left).toContain("/by-hand");
    expect(left).not.toContain("/api");
  });

  test("a second spec in the folder has a state of its own", async () => {
    box.write("other.yaml", example("1-alb-shop.yaml").replace("name: shop", "name: other"));
    const other = await box.json("status -f other.yaml");
    expect(other).toMatchObject({ name: "other", healthy: false, outputs: {}, endpoints: [] });
    expect((await box.json("status")).healthy).toBe(true);
  });

  test("a shell that has run `sandbox env` cannot refresh or overwrite a real platform's state", async () => {
    // The state of this very platform, as it would be had it been created in AWS itself.
    const { AWS_ENDPOINT_URL } = await box.variables();
    const [own] = readdirSync(box.dir, { recursive: true }).filter((path) =>
      path.endsWith("shop/terraform/terraform.tfstate"),
    );
    const real = box.read(own).replaceAll(`\\"${AWS_ENDPOINT_URL}\\"`, "null");
    expect(real).not.toBe(box.read(own));
    const path = ".slipway/platforms/shop/terraform/terraform.tfstate";
    box.write(path, real);
    for (const command of ["up --yes", "plan", "down --yes"]) {
      const refused = await box.slipway(`${command} --verbose`, { env: await box.variables() });
      expect(refused.exitCode).toBe(1);
      expect(refused.stderr).toContain(AWS_ENDPOINT_URL);
      expect(refused.stderr).not.toMatch(/tofu (init|plan|apply)/);
    }
    expect(box.read(path)).toBe(real);
    expect(existsSync(box.path(`${path}.backup`))).toBe(false);
  });

  test("down leaves the cloud as it was before", async () => {
    expect(await box.inventory()).not.toEqual(before);
    const { stdout } = await box.run("down --yes", hostile);
    expect(stdout).toContain("Ingress/loja/by-hand");
    expect(stdout).toContain("Nothing is left of shop.");
    expect(await box.inventory()).toEqual(before);
  });

  test("nothing ever called the trap", () => {
    expect(trap.contacts).toBe(0);
  });
});
