#!/usr/bin/env -S node --
// The `slipway` command. The `--` above keeps Node from taking our --env-file for its own.
// It runs the bundle with the bytecode that the build saved, since compiling is most of a short command's time.
// V8 ignores bytecode from another version of itself.
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { Script } = require("node:vm");

/** Most commands name these and never call them. */
const ON_FIRST_USE = ["node:child_process", "node:module"];

function requireLate(name) {
  return ON_FIRST_USE.includes(name) ? new Proxy({}, { get: (_, key) => require(name)[key] }) : require(name);
}

function load(bundle) {
  const filename = join(__dirname, `${bundle}.cjs`);
  const source = readFileSync(filename, "latin1");
  // V8 compares only the source's length, so the bytecode is named after the hash in the source's last line.
  const bytecode = join(__dirname, `${bundle}-${source.slice(-17, -1)}.bytecode`);
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(source, { filename, cachedData });
  // A script with saved bytecode cannot import by itself.
  const run = () => script.runInThisContext()(requireLate, filename, __dirname, (name) => import(name));
  return { script, run, bytecode };
}

if (require.main === module) {
  // Nothing is left to do or to write by then, and Node would go on to take its heap apart.
  process.once("beforeExit", () => process.exit());
  // The small bundle cannot reach a cloud, and has no names for the stack trace that --verbose shows.
  const small = process.argv[2] === "render" && !process.argv.some((word) => word === "--live" || word === "--verbose");
  load(small ? "render" : "cli").run();
} else module.exports = { load };
