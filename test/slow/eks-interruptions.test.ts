import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { enginePid, killed, reached } from "../support/kill.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const OTHERS = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: argocd-application-controller, namespace: default}
spec:
  selector: {matchLabels: {app: argocd}}
  template:
    metadata: {labels: {app: argocd}}
    spec: {containers: [{name: main, image: example.com/argocd:1}]}
`;

describe("a platform with its state in S3, killed along the way", () => {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  const aws = (command) => box.toolJson(`aws ${command}`);
  let before;
  let volume;

  beforeAll(async () => {
    box.set({ "eks.state": { bucket: "shop-state" } });
    await box.start();
    succeeded(await box.tool("aws s3 mb s3://shop-state"));
    before = await box.inventory();
  });
  afterAll(() => box.stop());

  test("after kill -9 of slipway and OpenTofu, created resources are in the cloud but not in the state", async () => {
    expect(await killed(box, "up --yes", { at: /created aws_eks_cluster\.main/, engine: true })).toBe(true);
    expect((await aws("eks list-clusters")).clusters).toEqual(["shop"]);
    // OpenTofu saves every 20 s, so a slow machine has a snapshot by now. This is the worst case, in which it has none.
    succeeded(await box.tool("aws s3 rm s3://shop-state/slipway/shop/terraform.tfstate"));
    expect((await box.tool("aws s3 ls --recursive s3://shop-state")).stdout).toContain(".tflock");
  });

  test("the next run records it; a second at once is told who holds the lock; OpenTofu outlives the first", async () => {
    const first = box.attempt("up --yes");
    const applying = reached(first, /> Apply infrastructure[\s\S]*\n +created /);
    expect(await reached(first, /Record \d+ resources/)).toBe(true);
    const second = await box.attempt("up --yes");
    expect(second.exitCode).toBe(1);
    expect(second.stderr).toMatch(new RegExp(`holds the lock on shop: .*process ${first.pid}`));
    if (!(await applying)) throw new Error((await first).all);
    first.kill("SIGKILL");
    const { stdout } = await first;
    expect(stdout).toMatch(/Plan: \d+ to create/);
    expect(stdout).not.toMatch(/to replace|to delete/);
    expect(() => process.kill(enginePid(box), 0)).not.toThrow();
  });

  test("the same command then finishes the job, with nothing created twice", async () => {
    const { stderr } = await box.run("up --yes");
    expect(stderr).toContain("Wait for the run that was interrupted");
    const status = await box.json("status");
    expect((await get(`${status.endpoints[0].url}/api`)).json.workload).toBe("api");
    const inventory = await box.inventory();
    expect([inventory["ec2:vpc"].length, inventory["ec2:subnet"].length]).toEqual([1, 4]);
  });

  test("a reviewed plan is applied as it was saved, and refused once the spec or the platform has moved", async () => {
    box.set({ "apps.web.replicas": 3 });
    await box.run("plan --out reviewed.json");
    box.set({ "apps.web.replicas": 4 });
    expect((await box.attempt("up --plan reviewed.json")).stderr).toContain("The spec has changed");
    box.set({ "apps.web.replicas": 3 });
    succeeded(await box.tool("kubectl -n loja scale deployment/api --replicas=1"));
    expect((await box.attempt("up --plan reviewed.json")).stderr).toMatch(
      /platform has changed[\s\S]*update Deployment\/loja\/api/,
    );
    succeeded(await box.tool("kubectl -n loja scale deployment/api --replicas=2"));
    await box.run("up --plan reviewed.json");
    expect((await box.toolJson("kubectl -n loja get deployment/web -o json")).spec.replicas).toBe(3);
  });

  test("a user without cluster access can still apply the change that restores it", async () => {
    const { Arn } = await aws("sts get-caller-identity");
    succeeded(await box.tool(`aws eks delete-access-entry --cluster-name shop --principal-arn ${Arn}`));
    const admitted = async () => (await box.tool("kubectl get namespaces")).exitCode === 0;
    await expect.poll(admitted, { timeout: 180_000, interval: 2000 }).toBe(false);
    expect((await box.run("up --yes")).all).toMatch(
      /cannot access the cluster[\s\S]*Stopped after stage infrastructure/,
    );
    await expect.poll(admitted, { timeout: 180_000, interval: 2000 }).toBe(true);
  });

  test("a checkout without the state is refused, and removes nothing", async () => {
    const elsewhere = new Sandbox(example("1-alb-shop.yaml"));
    const env = await box.variables();
    const refused = await elsewhere.slipway("up --yes", { env });
    const down = await elsewhere.slipway("down --yes", { env });
    elsewhere.remove();
    expect(refused.stderr).toContain("not-ours");
    expect([refused.exitCode, down.exitCode]).toEqual([1, 1]);
    expect(down.stderr).toContain("--adopt");
    expect((await aws("elbv2 describe-load-balancers")).LoadBalancers).toHaveLength(1);
  });

  test("down stops Argo CD first; Ctrl-C lets OpenTofu save its state, and frees its lock", async () => {
    succeeded(await box.tool("kubectl apply -f -", { input: OTHERS }));
    const tags = "Tags=[{Key=kubernetes.io/cluster/shop,Value=owned},{Key=CSIVolumeName,Value=pvc-1}]";
    volume = await aws(
      `ec2 create-volume --size 50 --volume-type gp3 --availability-zone us-east-1a --tag-specifications ResourceType=volume,${tags}`,
    );
    // With its controller gone, nothing in the cluster can delete the ALB or remove the Ingresses' finalizers.
    succeeded(await box.tool("helm uninstall aws-load-balancer-controller -n kube-system --wait"));
    const running = box.attempt("down --yes");
    expect(await reached(running, /deleted aws_eks_addon\.coredns/)).toBe(true);
    running.kill("SIGINT");
    const { exitCode, stderr } = await running;
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/Stop argocd-application-controller[\s\S]*Remove routes[\s\S]*Stopped on request/);
    const { Contents } = await aws("s3api list-objects-v2 --bucket shop-state");
    expect(Contents.map(({ Key }) => Key)).toEqual([
      "slipway/shop/terraform.tfstate",
      "slipway/shop/terraform.tfstate.owner",
    ]);
    const state = succeeded(await box.tool("aws s3 cp s3://shop-state/slipway/shop/terraform.tfstate -")).stdout;
    const addresses = JSON.parse(state).resources.map(({ type, name }) => `${type}.${name}`);
    expect(addresses).toContain("terraform_data.slipway");
    expect(addresses).not.toContain("aws_eks_addon.coredns");
  });

  test("the next down finishes despite an interface that the CNI leaked, and keeps the volume unless told", async () => {
    const subnet = (await box.inventory())["ec2:subnet"][0];
    const tags = "ResourceType=network-interface,Tags=[{Key=cluster.k8s.amazonaws.com/name,Value=shop}]";
    await aws(`ec2 create-network-interface --subnet-id ${subnet} --tag-specifications ${tags}`);
    expect((await box.run("down --yes")).stdout).toMatch(
      new RegExp(`Kept on purpose:\\s+volume +${volume.VolumeId} +\\$4\\.00 a month`),
    );
    await box.run("down --yes --delete-volumes");
    expect(await box.inventory()).toEqual(before);
  });
});
