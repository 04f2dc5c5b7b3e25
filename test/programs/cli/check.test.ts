import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { CLI, example, Folder, succeeded } from "../../support/folder.ts";

const folder = new Folder(example("1-alb-shop.yaml"));
afterAll(() => folder.remove());

const sample = (name) => readFileSync(`test/cases/${name}`, "utf8");
const rules = ({ stdout }) => JSON.parse(stdout).findings.map(({ rule }) => rule);

test("warnings pass unless --strict, and --allow suppresses a rule by name", async () => {
  const codes = [
    "check",
    "check --strict",
    "check --strict --allow state-local --allow version-support --allow pool-unscaled --allow endpoint-reserved",
  ];
  expect((await Promise.all(codes.map((args) => folder.slipway(args)))).map(({ exitCode }) => exitCode)).toEqual([
    0, 1, 0,
  ]);
  expect(await folder.slipway("check --allow state-locl")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Did you mean state-local?"),
  });
});

test("render works for the other targets too", async () => {
  const examples = resolve("examples");
  const specs = [`${examples}/5-nginx-hosts.yaml`, `${examples}/4-aks.yaml --env-file ${examples}/4-aks.vars.sh`];
  const runs = await Promise.all(
    specs.map((spec, index) => folder.slipway(`render --out rendered-${index} -f ${spec}`)),
  );
  for (const run of runs) expect(succeeded(run).stdout).toMatch(/^Wrote \d+ files/);
});

test("a spec that is broken or missing is a finding, and an env file supplies a variable", async () => {
  folder.write("vars.yaml", example("1-alb-shop.yaml").replace("us-east-1", "${REGION}"));
  folder.write("vars.sh", 'export REGION="us-east-1"\nUNUSED=$(touch ran)\n');
  const [unset, missing, set] = await Promise.all(
    ["-f vars.yaml", "-f none.yaml", "vars.yaml --env-file vars.sh"].map((args) =>
      folder.slipway(`check --format json ${args}`),
    ),
  );
  expect(JSON.parse(unset.stdout).findings).toMatchObject([
    { rule: "spec-invalid", severity: "error", file: "vars.yaml", line: 7 },
  ]);
  expect([unset.exitCode, missing.exitCode, set.exitCode, rules(missing)]).toEqual([1, 1, 0, ["spec-invalid"]]);
  expect(readdirSync(folder.dir)).not.toContain("ran");
});

test("standard input takes manifests and plans, in UTF-16 too", async () => {
  const input = Buffer.from(`\uFEFF${sample("plans/sg-no-egress.json")}\r\n`, "utf16le");
  expect(rules(await folder.slipway("check - --format json", { input }))).toContain("node-no-egress");
  const old = await folder.slipway("check - --kubernetes v1.21.3", { input: sample("manifests/old-ingress.yaml") });
  expect(old).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("against Kubernetes 1.21") });
});

test("SARIF has what code scanning needs of every result", async () => {
  folder.write("my k8s/cart.yaml", sample("manifests/stuck-workload.yaml"));
  const { exitCode, stdout } = await folder.slipway(["check", folder.path("my k8s"), "--format", "sarif"]);
  const { version, runs } = JSON.parse(stdout);
  const [{ tool, results }] = runs;
  expect([exitCode, version, results.length]).toEqual([1, "2.1.0", 3]);
  for (const { ruleId, ruleIndex, level, locations } of results) {
    expect(tool.driver.rules[ruleIndex]).toMatchObject({
      id: ruleId,
      defaultConfiguration: { level },
      help: { text: expect.any(String) },
    });
    expect(locations[0].physicalLocation).toMatchObject({
      artifactLocation: { uri: "my%20k8s/cart.yaml" },
      region: { startLine: expect.any(Number) },
    });
  }
});

test("migrate --write keeps a file's encoding, line ends, mode and links, and leaves broken files alone", async () => {
  const saved = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const old = sample("manifests/old-ingress.yaml");
  const { stdout } = succeeded(await folder.slipway("migrate -", { input: old, stripFinalNewline: false }));
  folder.write("real.yaml", saved(old));
  folder.write("old/broken.yaml", `${old}---\nkind: [\n`);
  chmodSync(folder.path("real.yaml"), 0o640);
  symlinkSync("../real.yaml", folder.path("old/link.yaml"));
  expect((await folder.slipway("migrate old --write")).exitCode).toBe(1);
  expect(readFileSync(folder.path("real.yaml"))).toEqual(saved(stdout));
  expect([
    statSync(folder.path("real.yaml")).mode & 0o777,
    lstatSync(folder.path("old/link.yaml")).isSymbolicLink(),
  ]).toEqual([0o640, true]);
  expect(folder.read("old/broken.yaml")).toContain("extensions/v1beta1");
});

test("explain gives a rule's mistake, consequence and fix", async () => {
  expect(succeeded(await folder.slipway("explain api-removed")).stdout).toMatch(
    /Mistake: .+\nConsequence: .+\nFix: .+/,
  );
  expect((await folder.slipway("explain api-remove")).stderr).toContain("Did you mean api-removed?");
});

test("migrate --write leaves a file whole when there is no room for the new text", async () => {
  const old = `apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n${"# a comment\n".repeat(500)}`;
  folder.write("full/budget.yaml", old);
  const result = await folder.exec("sh", [
    "-c",
    'ulimit -f 1 && exec "$@"',
    "sh",
    process.execPath,
    CLI,
    "migrate",
    "full",
    "--write",
  ]);
  expect(result.stderr).toMatch(/could not be written/);
  expect(folder.read("full/budget.yaml")).toBe(old);
});
