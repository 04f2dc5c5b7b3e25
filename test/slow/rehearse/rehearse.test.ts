import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Folder } from "../../support/folder.ts";
import { startTrap } from "../../support/http.ts";

const fixture = (name) => readFileSync(join(import.meta.dirname, name), "utf8");

describe("a rehearsal of a new instance type, on a spec full of outside references", () => {
  const folder = new Folder(fixture("old.yaml"));
  let repository;
  let env;
  let result;
  let report;

  beforeAll(async () => {
    folder.write("old.yaml", fixture("old.yaml"));
    folder.write("fragile.yaml", fixture("fragile.yaml"));
    folder.set({ "eks.pools.general.instanceTypes": ["t3.large"] });
    // It answers 500 to everything, as a repository that cannot be reached from here.
    repository = await startTrap();
    env = { CHART_REPOSITORY: repository.url };
    result = await folder.slipway("rehearse --from old.yaml --json --rate 50", { env });
    if (!result.stdout) throw new Error(result.all);
    report = JSON.parse(result.stdout);
  });

  afterAll(() => {
    repository.close();
    folder.remove();
  });

  test("every stage succeeds, and the sandbox is discarded", () => {
    expect(report.error).toBeUndefined();
    expect(report.stages.map(({ name }) => name)).toEqual(["plan", "new-pool-general", "drain-pool-general"]);
    expect(existsSync(folder.path(".slipway/rehearsal"))).toBe(false);
  });

  test("each outside reference gets a stand-in, and is listed", () => {
    const listed = report.standIns.map(({ kind, reference }) => `${kind} ${reference}`);
    expect(report.sharedFiles).toEqual(["fragile.yaml"]);
    expect(listed).toEqual(
      expect.arrayContaining([
        "account 111122223333",
        "state bucket acme-state",
        "VPC vpc-0123456789abcdef0",
        "subnet subnet-0bbbbbbbbbbbbbbb2",
        "security group sg-0123456789abcdef0",
        "policy arn:aws:iam::111122223333:policy/boundary",
        "principal arn:aws:iam::111122223333:role/oncall",
        expect.stringMatching(/^certificate arn:aws:acm:eu-west-1:111122223333:/),
        expect.stringMatching(/^chart private /),
        "certificate for www.example.org",
        "Secret real/web-secrets",
        "Secret real/database",
        "secret variable REHEARSAL_TOKEN",
      ]),
    );
  });

  test("the app loses no request, over HTTPS", () => {
    const route = report.routes.find(({ route }) => route.includes("shop.example.com"));
    expect(route).toMatchObject({ failed: 0, workloads: ["real/web"] });
    expect(route.requests).toBeGreaterThan(100);
  });

  test("the one-replica Deployment does, and the report names it and the fix", () => {
    expect(result.exitCode).toBe(1);
    expect(report.failed).toBeGreaterThan(0);
    expect(report.stages.at(-1)).toMatchObject({ failed: report.failed, fewestReady: { "real/fragile": 0 } });
    expect(report.diagnoses).toEqual([
      {
        resource: "Deployment/real/fragile",
        failed: report.failed,
        message: expect.stringMatching(/one replica, no PodDisruptionBudget, no preStop/),
        fix: expect.stringMatching(/replicas: 2.*PodDisruptionBudget.*preStop/),
      },
    ]);
  });

  test("the series accounts for every request", () => {
    const sum = (key) => report.series.reduce((total, moment) => total + moment[key], 0);
    expect([sum("requests"), sum("failed")]).toEqual([report.requests, report.failed]);
    expect(report.series.map(({ ready }) => ready["real/fragile"])).toContain(0);
  });

  test("another platform's spec is refused before anything is built", async () => {
    folder.set({ name: "other" });
    const refused = await folder.slipway("rehearse --from old.yaml", { env });
    expect(refused.exitCode).toBe(1);
    expect(refused.stderr).toContain("there is no change to rehearse");
  });
});
