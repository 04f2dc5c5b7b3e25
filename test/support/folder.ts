import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { parseDocument } from "yaml";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/slipway.cjs");

/**
 * A file of examples/. The five numbered specs come from test/specs/, in the form that must go on working as written:
 * with a local state, ranges of sizes, AL2 and a one-node AKS pool, each of which raises a warning.
 */
export function example(name) {
  const frozen = join(ROOT, "test/specs", name);
  return readFileSync(existsSync(frozen) ? frozen : join(ROOT, "examples", name), "utf8");
}

/** Throws with the command's own output unless it exited with 0. */
export function succeeded(result) {
  if (result.exitCode !== 0) throw new Error(`${result.escapedCommand} exited with ${result.exitCode}:\n${result.all}`);
  return result;
}

/** A user's folder with a spec in it. Commands run there, through the built CLI. */
export class Folder {
  constructor(spec) {
    this.dir = mkdtempSync(join(tmpdir(), "slipway-test-"));
    if (spec !== undefined) this.write("slipway.yaml", spec);
  }

  path(...parts) {
    return join(this.dir, ...parts);
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  /** Edits the spec: `set({"apps.web.image": "x"})`. An undefined value removes the key. */
  set(edits, file = "slipway.yaml") {
    const document = parseDocument(this.read(file));
    for (const [path, value] of Object.entries(edits)) {
      if (value === undefined) document.deleteIn(path.split("."));
      else document.setIn(path.split("."), document.createNode(value));
    }
    this.write(file, document.toString());
  }

  /** Runs a program here and never throws: look at `exitCode`, `stdout`, `stderr` and `all`. */
  exec(program, args, options = {}) {
    return execa(program, args, {
      cwd: this.dir,
      reject: false,
      all: true,
      input: "",
      timeout: 20 * 60_000,
      ...options,
    });
  }

  /** `slipway("plan --json")`, or with a list of arguments. */
  slipway(args, options = {}) {
    return this.exec(process.execPath, ["--", CLI, ...words(args)], options);
  }

  remove() {
    rmSync(this.dir, { recursive: true, force: true });
  }
}

export function words(args) {
  return typeof args === "string" ? args.split(" ") : args;
}
