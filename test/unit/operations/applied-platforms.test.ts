import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import {
  checkAppliedPlatforms,
  forgetAppliedPlatform,
  recordAppliedPlatform,
} from "../../../src/operations/run/applied-platforms.ts";
import { platformDir } from "../../../src/operations/run/context.ts";
import { shop } from "../../support/eks.ts";

const ON_EXISTING = { eks: undefined, ingress: undefined, existing: { context: "mine" } };
let workDir;

function context(edits, file = "slipway.yaml") {
  const made = { loaded: { ...shop(edits), file }, environment: { workDir } };
  mkdirSync(platformDir(made), { recursive: true });
  return made;
}

beforeEach(() => {
  workDir = mkdtempSync(join(tmpdir(), "slipway-test-"));
  recordAppliedPlatform(context(), "AWS account 111122223333, us-east-1");
});
afterEach(() => rmSync(workDir, { recursive: true }));

test("the same platform, and another file's, raise nothing", () => {
  expect([
    ...checkAppliedPlatforms(context()),
    ...checkAppliedPlatforms(context({ name: "staging" }, "staging.yaml")),
  ]).toEqual([]);
});

test("an edited name says that the first still runs and how to remove it, until it is down", () => {
  expect(checkAppliedPlatforms(context({ name: "store" }))).toMatchObject([
    {
      rule: "platform-renamed",
      severity: "warning",
      message: expect.stringContaining("shop, which still runs in AWS account 111122223333"),
      fix: expect.stringContaining("`slipway down` with `name: shop`"),
    },
  ]);
  forgetAppliedPlatform(context());
  expect(checkAppliedPlatforms(context({ name: "store" }))).toEqual([]);
});

test("a changed target is an error, and a reminder once it has been allowed", () => {
  expect(checkAppliedPlatforms(context(ON_EXISTING))).toMatchObject([{ rule: "cluster-replaced", severity: "error" }]);
  recordAppliedPlatform(context(ON_EXISTING), "the cluster mine");
  expect(checkAppliedPlatforms(context(ON_EXISTING))).toMatchObject([
    { rule: "cluster-replaced", severity: "warning" },
  ]);
});
