import { copyFileSync, readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { awsOf, createVpc } from "../support/vpc.ts";

sequence();

describe("nodes from our own launch templates, in a VPC that exists, through Terraform", () => {
  const box = new Sandbox(example("3-launch-template.yaml"));
  let aws;
  let ec2;
  let ids;
  let before;
  let tagsBefore;

  const subnetTags = async () => {
    const { Subnets } = await ec2("DescribeSubnets", { Filters: [{ Name: "vpc-id", Values: [ids.VPC_ID] }] });
    return Object.fromEntries(Subnets.map(({ SubnetId, Tags = [] }) => [SubnetId, Tags.map(({ Key }) => Key).sort()]));
  };
  const run = (command) => box.run(command, { env: ids });
  const attempt = (command) => box.attempt(command, { env: ids });

  beforeAll(async () => {
    box.set({ "eks.engine": "terraform", "eks.kmsKey": "create" });
    await box.start();
    ({ aws, ec2 } = await awsOf(box));
    ids = await createVpc(ec2);
    const Tags = [
      { Key: "kubernetes.io/role/elb", Value: "1" },
      { Key: "kubernetes.io/cluster/other", Value: "shared" },
    ];
    await ec2("CreateTags", { Resources: [ids.PUBLIC_A], Tags });
    before = await box.inventory();
    tagsBefore = await subnetTags();
  });

  afterAll(async () => {
    aws?.close();
    await box.stop();
  });

  test("a subnet of another cluster's, or one that is not there, stops up before anything changes", async () => {
    const claimed = await attempt("up --yes");
    expect(claimed.exitCode).toBe(1);
    expect(claimed.all).toMatch(/slipway\.yaml:\d+:\d+ +error +subnet-tags/);
    const missing = await box.attempt("up --yes", { env: { ...ids, PRIVATE_B: "subnet-0123456789abcdef0" } });
    expect(missing.all).toContain("has no subnet subnet-0123456789abcdef0");
    expect(await box.inventory()).toEqual(before);
  });

  test("both pools join with the looked-up images, and keep the cluster's group beside the extra one", async () => {
    await run("up --yes --allow subnet-tags");
    const { healthy, outputs } = JSON.parse((await run("status --json")).stdout);
    expect(healthy).toBe(true);
    const { items } = await box.toolJson("kubectl get nodes -o json");
    expect(items.map(({ metadata }) => metadata.labels["slipway.dev/pool"]).sort()).toEqual([
      "current",
      "current",
      "legacy",
      "legacy",
    ]);
    const { name, version } = outputs.launch_templates.legacy;
    const versions = await ec2("DescribeLaunchTemplateVersions", {
      LaunchTemplateName: name,
      Versions: [String(version)],
    });
    const { ImageId, SecurityGroupIds, UserData, BlockDeviceMappings } =
      versions.LaunchTemplateVersions[0].LaunchTemplateData;
    expect(ImageId).toMatch(/^ami-/);
    expect(SecurityGroupIds.toSorted()).toEqual([ids.EXTRA_SG, outputs.cluster_security_group_id].sort());
    expect(BlockDeviceMappings[0].Ebs).toMatchObject({ Encrypted: true, KmsKeyId: outputs.kms_key_arn });
    const text = Buffer.from(UserData, "base64").toString();
    expect(text).toContain('#!/bin/bash\necho "booted ${HOSTNAME} at $(date)" >> /var/log/first-boot.log\n');
    expect(text).toContain(`--apiserver-endpoint '${outputs.cluster_endpoint}'`);
    expect((await subnetTags())[ids.PRIVATE_A]).toEqual(["kubernetes.io/role/internal-elb"]);
  });

  test("render --live plans empty against the same state", async () => {
    await run("render --live --out live");
    const state = readdirSync(box.dir, { recursive: true }).find((path) =>
      path.endsWith("nodes/terraform/terraform.tfstate"),
    );
    copyFileSync(box.path(state), box.path("live/terraform/terraform.tfstate"));
    succeeded(await box.tool("terraform -chdir=live/terraform init"));
    succeeded(await box.tool("terraform -chdir=live/terraform plan -detailed-exitcode -no-color"));
  });

  test("adding a bucket moves the state there, with a backup, and changes nothing else", async () => {
    box.set({ "eks.state": { bucket: "moved-state" } });
    expect((await run("up --yes")).stdout).not.toMatch(/aws_\w+\./);
    const { client, sdk } = await aws.s3();
    const { Contents } = await client.send(new sdk.ListObjectsV2Command({ Bucket: "moved-state" }));
    expect(Contents.map(({ Key }) => Key)).toEqual([
      "slipway/custom-nodes/terraform.tfstate",
      "slipway/custom-nodes/terraform.tfstate.owner",
    ]);
    expect(
      readdirSync(box.path(".slipway"), { recursive: true }).some((path) => /before-move-\d+\.backup$/.test(path)),
    ).toBe(true);
  });

  test("down removes only what was added, and keeps the key and the bucket", async () => {
    expect((await run("down --yes")).stdout).toContain("KMS key");
    expect(await subnetTags()).toEqual(tagsBefore);
    const after = await box.inventory();
    const grown = Object.keys(after).filter((kind) => JSON.stringify(after[kind]) !== JSON.stringify(before[kind]));
    expect(grown.sort()).toEqual(["kms:key", "s3:bucket"]);
    expect(after).toMatchObject(Object.fromEntries(Object.entries(before).filter(([kind]) => !grown.includes(kind))));
  });
});
