import { afterAll, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";

const box = new Sandbox(example("1-alb-shop.yaml"));
afterAll(() => box.stop());

test("the rendered shop is created and deleted by its README's own commands", async () => {
  await box.start();
  const before = await box.inventory();
  succeeded(await box.tool("slipway render --out out"));
  const [apply, destroy] = [...box.read("out/README.md").matchAll(/```sh\n(.*?)```/gs)].map(([, script]) => script);
  const env = {
    TF_CLI_ARGS_apply: "-auto-approve",
    TF_CLI_ARGS_destroy: "-auto-approve",
    KUBECONFIG: box.path("kubeconfig"),
  };
  const shell = async (script) => succeeded(await box.tool(["bash", "-ec", script], { cwd: box.path("out"), env }));

  await shell(apply);
  await shell(
    "kubectl -n loja wait ingress --all '--for=jsonpath={.status.loadBalancer.ingress[0].hostname}' --timeout=180s",
  );
  const health = "aws elbv2 describe-target-health --output text --query TargetHealthDescriptions[].TargetHealth.State";
  const groups = "aws elbv2 describe-target-groups --output text --query TargetGroups[].TargetGroupArn";
  const states = async () =>
    (await shell(`for group in $(${groups}); do ${health} --target-group-arn $group; done`)).stdout.split(/\s+/);
  await expect.poll(states, { timeout: 180_000, interval: 3000 }).toEqual(Array(4).fill("healthy"));

  await shell(destroy);
  expect(await box.inventory()).toEqual(before);
});
