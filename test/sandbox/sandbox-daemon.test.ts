import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { identify } from "../../src/drivers/processes/identity.ts";
import { PATIENTLY } from "../support/account.ts";
import { succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const [first, second] = [new Sandbox(), new Sandbox()];
const statusOf = async (sandbox) => JSON.parse(succeeded(await sandbox.slipway("sandbox status --json")).stdout);
const living = ({ processes }) => processes.filter((pid) => identify(pid));

afterAll(() => Promise.all([first.stop(), second.stop()]));

test("starts at the same moment share one sandbox, and another folder has its own", async () => {
  const starts = await Promise.all([first, first, second].map((sandbox) => sandbox.slipway("sandbox start")));
  const [a, b, other] = starts.map((start) => succeeded(start).stdout);
  expect(a).toBe(b);
  expect(other).not.toBe(a);
});

test("a shell that runs `sandbox env` loses what aimed it elsewhere, and gains the clients", async () => {
  const env = { AWS_PROFILE: "production", AWS_ENDPOINT_URL_EKS: "http://127.0.0.1:9", TF_DATA_DIR: "/x" };
  const { stdout } = succeeded(await first.slipway("sandbox env", { env }));
  const script = `${stdout}\necho "left:$AWS_PROFILE$AWS_ENDPOINT_URL_EKS$TF_DATA_DIR"; aws sts get-caller-identity --query Account
    for tool in tofu terraform helm kubectl aws; do command -v $tool; done; slipway sandbox status`;
  const lines = succeeded(await first.exec("sh", ["-ec", script], { env })).stdout.split("\n");
  expect(lines.slice(0, 2)).toEqual(["left:", '"123456789012"']);
  expect(lines.filter((line) => line.includes(".slipway/sandbox/bin/"))).toHaveLength(5);
  expect(lines.at(-1)).toBe("The sandbox has no resources.");
  // Node has a flag of that name, and would exit with 9.
  expect((await first.tool("slipway check --env-file absent")).all).toContain("There is no spec");
});

test("stop leaves no process and no file", async () => {
  const status = await statusOf(first);
  expect(living(status)).toHaveLength(2);
  succeeded(await first.slipway("sandbox stop"));
  expect(living(status)).toEqual([]);
  expect(existsSync(first.path(".slipway/sandbox"))).toBe(false);
  expect(await statusOf(first)).toEqual({ running: false });
  expect((await first.slipway("sandbox fault throttle")).stderr).toContain("No sandbox is running");
});

test("a killed daemon takes its programs with it, and the next start is a fresh one", async () => {
  const killed = await statusOf(second);
  process.kill(killed.pid, "SIGKILL");
  await expect.poll(() => living(killed), PATIENTLY).toEqual([]);
  expect(succeeded(await second.slipway("sandbox start")).stderr).toContain("exited without `sandbox stop`");
});

test("a sandbox whose folder is deleted stops by itself", async () => {
  const status = await statusOf(second);
  second.remove();
  await expect.poll(() => living(status), PATIENTLY).toEqual([]);
  second.write("slipway.yaml", "");
});
