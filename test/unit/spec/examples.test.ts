import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { check } from "../../../src/operations/check/index.ts";

const variables = {
  VPC_ID: "vpc-0a",
  PUBLIC_A: "subnet-0a",
  PUBLIC_B: "subnet-0b",
  PRIVATE_A: "subnet-1a",
  PRIVATE_B: "subnet-1b",
  EXTRA_SG: "sg-0e",
  DATABASE_PASSWORD: "example",
};
const specsIn = (dir) => readdirSync(dir).flatMap((name) => (/(?<!base)\.yaml$/.test(name) ? `${dir}/${name}` : []));

async function findingsOf(file, more = {}) {
  const envFiles = file.endsWith("4-aks.yaml") ? [file.replace(".yaml", ".vars.sh")] : [];
  return (await check(file, { variables: { ...variables, ...more }, envFiles, today: "2026-12-25" })).findings;
}

test.each([...specsIn("examples"), ...specsIn("examples/production")])(
  "%s raises no finding once its address is given",
  async (file) => {
    expect(await findingsOf(file, { ADMIN_CIDR: "203.0.114.7/32" })).toEqual([]);
    const rules = (await findingsOf(file)).map(({ severity, rule }) => `${severity} ${rule}`);
    expect(rules).toEqual(file.includes("nginx") ? [] : ["warning endpoint-reserved"]);
  },
);

test.each(specsIn("test/specs"))("%s passes check as written", async (file) => {
  expect((await findingsOf(file)).filter(({ severity }) => severity === "error")).toEqual([]);
});
