// Runs the commands that must start fast, and saves all that V8 compiled for them.
const { once } = require("node:events");
const { mkdtempSync, renameSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { load } = require("../dist/slipway.cjs");

const SPECS = [
  ["-f", "examples/1-alb-shop.yaml"],
  ["-f", "examples/2-eks-full.yaml"],
  ["-f", "examples/5-nginx-hosts.yaml"],
  ["-f", "examples/4-aks.yaml", "--env-file", "examples/4-aks.vars.sh"],
];

async function main(bundle) {
  const { script, run, bytecode } = load(bundle);
  const out = mkdtempSync(join(tmpdir(), "slipway-build-"));
  // `plan` and `up` render too.
  const commands = SPECS.map((spec, index) => ["render", ...spec, "--out", join(out, String(index))]);
  if (bundle === "cli") commands.push(["check", "test/cases/manifests", "test/cases/plans/clean-create.json"]);
  for (const command of commands) {
    process.argv = [process.execPath, "slipway", ...command];
    run();
    await once(process, "beforeExit");
    await new Promise(setImmediate);
  }
  rmSync(out, { recursive: true });
  writeFileSync(`${bytecode}.new`, script.createCachedData());
  renameSync(`${bytecode}.new`, bytecode);
}

main(process.argv[2]);
