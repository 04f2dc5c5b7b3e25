import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const PATIENTLY = { timeout: 6 * 60_000, interval: 3000 };
const NEWCOMER = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: newcomer
  namespace: loja
  annotations: {alb.ingress.kubernetes.io/scheme: internet-facing, alb.ingress.kubernetes.io/target-type: ip}
spec:
  ingressClassName: alb
  defaultBackend: {service: {name: web, port: {number: 80}}}
`;

describe("the sandbox fails as AWS does, and slipway recovers", () => {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  const kubectl = async (command, options) => succeeded(await box.tool(`kubectl ${command}`, options)).stdout;
  const addressOfNewcomer = () =>
    kubectl("-n loja get ingress newcomer -o jsonpath={.status.loadBalancer.ingress[*].hostname}");
  let before;

  beforeAll(async () => {
    await box.start();
    before = await box.inventory();
    await box.run("up --yes");
  });
  afterAll(() => box.stop());

  test("without the Pod Identity association an Ingress gets no address, and an event says why", async () => {
    const { associations } = await box.toolJson("aws eks list-pod-identity-associations --cluster-name shop");
    const id = associations[0].associationId;
    await box.toolJson(`aws eks delete-pod-identity-association --cluster-name shop --association-id ${id}`);
    await kubectl("-n kube-system rollout restart deployment/aws-load-balancer-controller");
    await kubectl("-n kube-system rollout status deployment/aws-load-balancer-controller --timeout=300s");
    await expect
      .poll(async () => (await box.tool("kubectl apply -f -", { input: NEWCOMER })).exitCode, PATIENTLY)
      .toBe(0);
    await expect
      .poll(() => kubectl("-n loja get events --field-selector involvedObject.name=newcomer"), PATIENTLY)
      .toMatch(/credentials|not authorized|AccessDenied/i);
    expect(await addressOfNewcomer()).toBe("");
  });

  test("plan shows that and a deleted subnet tag as drift; up corrects both, and restarts the pods that missed their identity", async () => {
    const subnet = (await box.json("status")).outputs.public_subnet_ids[0];
    succeeded(await box.tool(`aws ec2 delete-tags --resources ${subnet} --tags Key=kubernetes.io/role/elb`));
    const plan = await box.attempt("plan --json --detailed-exitcode");
    expect(plan.exitCode).toBe(2);
    const changes = JSON.parse(plan.stdout).changes.filter(({ layer }) => layer === "infrastructure");
    expect(changes).toMatchObject([
      { action: "create", drift: true, address: expect.stringMatching(/^aws_eks_pod_identity_association\./) },
      { action: "update", drift: true, details: [expect.stringContaining("kubernetes.io/role/elb")] },
    ]);
    await box.run("up --yes");
    await expect.poll(addressOfNewcomer, PATIENTLY).toContain(".elb.amazonaws.com");
  });

  test("a bare `tofu destroy` is blocked by the orphaned ALB", async () => {
    const state = readdirSync(box.dir, { recursive: true }).find((path) =>
      path.endsWith("shop/terraform/terraform.tfstate"),
    );
    const subnet = (await box.json("status")).outputs.public_subnet_ids[0];
    const options = { cwd: dirname(box.path(state)), env: await box.variables(), reject: false, timeout: 10 * 60_000 };
    const destroy = execa("tofu", ["destroy", "-auto-approve", "-no-color"], options);
    let output = "";
    destroy.stdout.on("data", (chunk) => {
      output += chunk;
    });
    try {
      await expect
        .poll(() => output, { ...PATIENTLY, interval: 500 })
        .toContain("aws_eks_cluster.main: Destruction complete");
      // The provider would go on trying for twenty minutes.
      await sleep(8000);
      expect(destroy.exitCode).toBeNull();
    } finally {
      destroy.kill("SIGINT");
      await destroy;
    }
    expect(output).not.toMatch(/aws_(vpc\.main|subnet\.public.*): Destruction complete/);
    expect((await box.tool(`aws ec2 delete-subnet --subnet-id ${subnet}`)).stderr).toContain("DependencyViolation");
    expect((await box.toolJson("aws elbv2 describe-load-balancers")).LoadBalancers).toHaveLength(2);
  });

  test("down finds the orphans by their tags, and spares a cluster whose name begins the same", async () => {
    const { VpcId } = (await box.toolJson("aws elbv2 describe-load-balancers")).LoadBalancers[0];
    const create = `aws elbv2 create-target-group --name neighbour --protocol HTTP --port 80 --vpc-id ${VpcId}`;
    const neighbour = (await box.toolJson(`${create} --tags Key=elbv2.k8s.aws/cluster,Value=shop-2`)).TargetGroups[0];
    const { stdout } = await box.run("down --yes");
    expect(stdout).toMatch(/- load balancer app\/k8s-loja-/);
    expect(stdout).toContain("Nothing is left of shop.");
    expect((await box.toolJson("aws elbv2 describe-target-groups")).TargetGroups).toMatchObject([
      { TargetGroupName: "neighbour" },
    ]);
    succeeded(await box.tool(`aws elbv2 delete-target-group --target-group-arn ${neighbour.TargetGroupArn}`));
    expect(await box.inventory()).toEqual(before);
  });
});
