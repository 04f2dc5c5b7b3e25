import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const STATE = "s3://example-platform-state/slipway/prod/terraform.tfstate";

describe("the full EKS example, under the roles that the docs give", () => {
  const box = new Sandbox(example("2-eks-full.yaml"));
  const as = (env, command) => box.slipway(command, { env });
  let deployer;
  let reader;

  async function user(name, grant) {
    const { User } = await box.toolJson(`aws iam create-user --user-name ${name}`);
    succeeded(await box.tool(`aws iam ${grant} --user-name ${name}`));
    const { AccessKey } = await box.toolJson(`aws iam create-access-key --user-name ${name}`);
    const keys = { AWS_ACCESS_KEY_ID: AccessKey.AccessKeyId, AWS_SECRET_ACCESS_KEY: AccessKey.SecretAccessKey };
    return { arn: User.Arn, env: { ...(await box.variables()), ...keys } };
  }

  beforeAll(async () => {
    await box.start();
    box.write("policy.json", example("deployer-policy.json"));
    const { Policy } = await box.toolJson(
      "aws iam create-policy --policy-name deployer --policy-document file://policy.json",
    );
    deployer = await user("deployer", `attach-user-policy --policy-arn ${Policy.Arn}`);
    reader = await user("reader", "attach-user-policy --policy-arn arn:aws:iam::aws:policy/ReadOnlyAccess");
    box.set({ "eks.access": [{ principal: reader.arn, policy: "admin-view" }] });
  });
  afterAll(() => box.stop());

  test("is created with the deployer's policy alone", async () => {
    expect(succeeded(await as(deployer.env, "up --yes")).stdout).toContain("prod is up.");
  });

  test("a read-only role can plan a change, but not apply it; the deployer applies what it saved", async () => {
    box.set({ "apps.reports.image": "ghcr.io/example/reports:2.1", "eks.logs": { retentionDays: 30 } });
    const { changes } = JSON.parse(succeeded(await as(reader.env, "plan --json --out plan.json")).stdout);
    expect(changes.map(({ address }) => address)).toEqual([
      "aws_cloudwatch_log_group.cluster",
      "Deployment/loja/reports",
    ]);
    expect((await as(reader.env, "up --plan plan.json")).exitCode).toBe(1);
    succeeded(await as(deployer.env, "up --plan plan.json"));
  });

  test("a lost state is refused, and --adopt rebuilds it from the tags without making anything twice", async () => {
    const before = await box.inventory();
    succeeded(await box.tool(`aws s3 rm ${STATE}`));
    expect((await as(deployer.env, "up --yes")).stderr).toContain("not-ours");
    succeeded(await as(deployer.env, "up --yes --adopt"));
    expect(await box.inventory()).toEqual(before);
    succeeded(await as(reader.env, "plan --detailed-exitcode"));
  });

  test("is deleted with the deployer's policy alone", async () => {
    expect(succeeded(await as(deployer.env, "down --yes")).stdout).toContain("Nothing else is left of prod.");
  });
});
