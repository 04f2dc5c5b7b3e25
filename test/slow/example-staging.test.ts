import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { allRecords } from "../../src/drivers/aws/dns-records.ts";
import { ROOT, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox, withoutValidationRecords } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";
import { awsOf } from "../support/vpc.ts";

sequence();

const HOST = "api.staging.example.com";
const JOB = `
apiVersion: v1
kind: Pod
metadata: {name: job, namespace: default}
spec:
  nodeSelector: {slipway.dev/pool: jobs}
  tolerations: [{key: jobs, operator: Exists}]
  containers: [{name: main, image: example/job}]
`;

describe("the production example's staging", () => {
  const box = new Sandbox("extends: ./staging.yaml\n");
  let cloud;
  let zone;
  let before;

  const records = async () => (await allRecords(cloud.aws, zone)).map(({ Type, Name }) => `${Type} ${Name}`);

  beforeAll(async () => {
    cpSync(join(ROOT, "examples/production"), box.dir, { recursive: true });
    process.env.DATABASE_PASSWORD = "for-this-test";
    await box.start();
    cloud = await awsOf(box);
    const { HostedZone } = await cloud.route53("CreateHostedZone", {
      Name: "staging.example.com",
      CallerReference: "test",
    });
    zone = HostedZone.Id;
    const record = (Name, Type, Value) => ({
      Action: "CREATE",
      ResourceRecordSet: { Name, Type, TTL: 60, ResourceRecords: [{ Value }] },
    });
    const Changes = [
      record("other.staging.example.com", "A", "192.0.2.1"),
      record("a-slipway.other.staging.example.com", "TXT", '"heritage=external-dns,external-dns/owner=staging-dns"'),
    ];
    await cloud.route53("ChangeResourceRecordSets", { HostedZoneId: zone, ChangeBatch: { Changes } });
    before = await box.inventory();
  });

  afterAll(async () => {
    cloud?.aws.close();
    await box.stop();
  });

  test("a .tf file that does not validate is shown at its own path and line", async () => {
    box.write("terraform/outputs.tf", 'output "fine" {\n  value = aws_vpc.mian.id\n}\n');
    const plan = await box.attempt("plan");
    rmSync(box.path("terraform/outputs.tf"));
    expect(plan.exitCode).toBe(1);
    expect(plan.all).toMatch(/terraform\/outputs\.tf:2:11 +error/);
  });

  test("the first up gives the host its record and its certificate, and the layers their outputs", async () => {
    await box.run("up --yes");
    const { endpoints, outputs } = await box.json("status");
    const ca = box.read((await box.variables()).SLIPWAY_SANDBOX_CA.slice(box.dir.length));
    expect((await get(endpoints[0].httpsUrl, { host: HOST, ca })).json.workload).toBe("api");
    await expect.poll(records, { timeout: 60_000, interval: 1000 }).toContain(`A ${HOST}.`);
    const { data } = await box.toolJson("kubectl -n monitoring get configmap alerts -o json");
    expect(data).toEqual({ severity: "warning", topic: outputs.alerts_topic_arn });
    const { nodegroups } = await cloud.eks("ListNodegroups", { clusterName: "staging" });
    const nodegroupName = nodegroups.find((name) => name.startsWith("general"));
    const { nodegroup } = await cloud.eks("DescribeNodegroup", { clusterName: "staging", nodegroupName });
    expect(nodegroup.nodeRepairConfig).toMatchObject({ enabled: true });
  });

  test("the autoscaler grows a pool from zero, and the plan stays empty", async () => {
    succeeded(await box.tool("kubectl apply -f -", { input: JOB }));
    succeeded(await box.tool("kubectl wait pod/job --for=condition=Ready --timeout=180s"));
    expect((await box.json("plan")).changes).toEqual([]);
  });

  test("down removes our records and resources, and no others", async () => {
    await box.run("down --yes");
    expect(await records()).toContain("A other.staging.example.com.");
    const after = await box.inventory();
    const added = after["route53:record"].filter((record) => !before["route53:record"].includes(record));
    expect(added).toEqual([expect.stringMatching(/^_\w+\.api\.staging\.example\.com\. CNAME$/)]);
    expect(withoutValidationRecords(after)).toEqual({ ...before, "s3:bucket": ["example-platform-state"] });
  });
});
