import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Folder, succeeded } from "../support/folder.ts";
import { reached } from "../support/kill.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const SPEC = `
slipway: 1
name: shop
kubernetes: "1.33"
eks:
  region: us-east-1
  state: {bucket: shop-state}
  endpoint: {publicCidrs: [203.0.113.7/32]}
  pools: {general: {instanceTypes: [t3.medium], size: 2}}
apps: {web: {image: ghcr.io/example/web:1, port: 8080}}
`;
const ROLE = "deployer";
const ERRORED = ".slipway/platforms/shop/terraform/errored.tfstate";

describe("a platform with its state in S3, deployed in sessions that expire", () => {
  const box = new Sandbox(SPEC);
  const expire = async () => succeeded(await box.slipway("sandbox fault expire-sessions"));
  const bucket = async () => (await box.tool("aws s3 ls --recursive s3://shop-state")).stdout;
  let arn;
  let profile;

  /** Keys in the variables, as CI gives them. */
  async function session() {
    const { Credentials } = await box.toolJson(`aws sts assume-role --role-arn ${arn} --role-session-name ci`);
    return {
      ...(await box.variables()),
      AWS_ACCESS_KEY_ID: Credentials.AccessKeyId,
      AWS_SECRET_ACCESS_KEY: Credentials.SecretAccessKey,
      AWS_SESSION_TOKEN: Credentials.SessionToken,
    };
  }

  /** Runs `up`, and expires all sessions as its progress reaches each of the moments. */
  async function upExpiringAt(env, ...moments) {
    const running = box.slipway("up --yes", { env });
    for (const moment of moments.map((pattern) => reached(running, pattern))) {
      if (!(await moment)) throw new Error(`up ended too early:\n${(await running).all}`);
      await expire();
    }
    return running;
  }

  beforeAll(async () => {
    await box.start();
    const { Account } = await box.toolJson("aws sts get-caller-identity");
    const trust = { Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: `arn:aws:iam::${Account}:root` } };
    const policy = (statement) => JSON.stringify({ Version: "2012-10-17", Statement: [statement] });
    const created = await box.toolJson(
      `aws iam create-role --role-name ${ROLE} --assume-role-policy-document ${policy(trust)}`,
    );
    arn = created.Role.Arn;
    const all = policy({ Effect: "Allow", Action: "*", Resource: "*" });
    succeeded(await box.tool(`aws iam put-role-policy --role-name ${ROLE} --policy-name all --policy-document ${all}`));
    const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, ...rest } = await box.variables();
    box.write(
      "aws-config",
      `[profile keys]\naws_access_key_id = ${id}\naws_secret_access_key = ${secret}\n[profile role]\nrole_arn = ${arn}\nsource_profile = keys\n`,
    );
    profile = { ...rest, AWS_CONFIG_FILE: box.path("aws-config"), AWS_PROFILE: "role" };
    // The sandbox's proxy forwards nothing, so no call for a role can leave this machine.
    profile.HTTPS_PROXY = rest.HTTP_PROXY;
  });
  afterAll(() => box.stop());

  test("keys that expire during an apply stop it with the reason, and leave the state in the folder", async () => {
    const { exitCode, stderr } = await upExpiringAt(await session(), /created aws_subnet\.private/);
    expect(stderr).toMatch(
      /Error: The AWS credentials have expired: renew AWS_ACCESS_KEY_ID.*\nFix: .*from this folder/,
    );
    expect([exitCode, existsSync(box.path(ERRORED))]).toEqual([1, true]);
    expect(await bucket()).toContain(".tflock");
  });

  test("the next run finishes with nothing replaced or created twice, though its role's sessions expire too", async () => {
    const { all } = succeeded(await upExpiringAt(profile, /created aws_eks_addon\./, /> Apply workloads/));
    expect(all).toContain("saved errored.tfstate");
    expect(all).not.toMatch(/deleted aws_/);
    expect((await box.toolJson("aws ec2 describe-vpcs --filters Name=is-default,Values=false")).Vpcs).toHaveLength(1);
    expect(await bucket()).not.toContain(".tflock");
    succeeded(await box.slipway("plan --detailed-exitcode", { env: profile }));
  });

  test("another project that names the same bucket, or the same cluster, is refused", async () => {
    const other = new Folder(SPEC.replace("example/web", "other/blog"));
    const env = await session();
    const refusals = async () => {
      for (const command of ["plan", "up --yes", "down --yes"])
        expect((await other.slipway(command, { env })).stderr, command).toMatch(/not-ours[\s\S]*another project/);
    };
    await refusals();
    const kubeconfig = succeeded(await box.slipway("kubeconfig", { env })).stdout;
    other.write("kubeconfig", kubeconfig);
    env.KUBECONFIG = other.path("kubeconfig");
    other.set({ eks: undefined, existing: { context: /current-context: (.*)/.exec(kubeconfig)[1] } });
    await refusals();
    other.remove();
  });

  test("keys that expire during a rollout end the wait for it", async () => {
    const neverReady = { metadata: { annotations: { "sandbox.slipway.dev/unready": "true" } } };
    box.set({ patches: { "Deployment/shop/web": { spec: { template: neverReady } } } });
    const { stderr } = await upExpiringAt(await session(), /> Wait for rollouts/);
    box.set({ patches: undefined });
    expect(stderr).toContain("Error: The AWS credentials have expired");
  });

  test("an upgrade stops ahead of a known expiry with its state in S3, and a new session finishes it", async () => {
    box.set({ kubernetes: "1.34" });
    const AWS_CREDENTIAL_EXPIRATION = new Date(Date.now() + 75_000).toISOString();
    const stopped = await box.slipway("up --yes", { env: { ...(await session()), AWS_CREDENTIAL_EXPIRATION } });
    expect(stopped.stderr).toContain(`expire at ${AWS_CREDENTIAL_EXPIRATION}, so the run has stopped`);
    expect([existsSync(box.path(ERRORED)), await bucket()]).toEqual([false, expect.not.stringContaining(".tflock")]);
    succeeded(await box.slipway("up --yes", { env: await session() }));
    expect((await box.toolJson("aws eks describe-cluster --name shop")).cluster.version).toBe("1.34");
  });

  test("down takes the owner's record away", async () => {
    expect(await bucket()).toContain("terraform.tfstate.owner");
    succeeded(await box.slipway("down --yes", { env: profile }));
    expect(await bucket()).not.toContain(".owner");
  });
});
