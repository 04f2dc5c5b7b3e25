import { join, posix } from "node:path";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { SourceFile } from "../../diagnostics/source.ts";
import { withoutComments } from "../../documents/terraform-text.ts";
import { specInvalid } from "../invalid.ts";
import type { SpecReader } from "./reader.ts";

const MODULE_SOURCE = /^[ \t]*module\s+"?[\w-]+"?\s*\{[\s\S]*?\bsource\s*=\s*"([^"]*)"/gm;
const JSON_SOURCE = /"source"\s*:\s*"([^"]*)"/g;
const DATA_PATH = /"(?:\$\{path\.(module|root)\}\/)?([\w.][\w./-]*)\\?"/g;

/**
 * A folder of Terraform with the local modules that it calls and the files in subfolders that it names, by their paths
 * within it. Nothing else below it is read, since the folder may be a whole repository.
 */
export function readTerraformFolder(
  root: string,
  extensions: readonly string[],
  reader: SpecReader,
  findings: Finding[],
): Record<string, string> {
  const files = new Map<string, string>();
  const modules = new Set<string>();

  const readData = (module: string, code: string): void => {
    for (const [, base, written = ""] of code.matchAll(DATA_PATH)) {
      const name = posix.join(base === "module" ? module : ".", written);
      if (files.has(name) || isOutside(name) || !name.includes("/")) continue;
      if (!extensions.some((extension) => name.endsWith(extension))) continue;
      // Text that only looks like a path, such as a bucket's key, names no file.
      if (!failureOf(() => reader.requireExisting(join(root, name)))) files.set(name, reader.text(join(root, name)));
    }
  };

  const readModule = (module: string): void => {
    if (modules.has(module)) return;
    const inside = Object.entries(reader.folder(join(root, module), extensions));
    modules.add(module);
    for (const [name, text] of inside) files.set(posix.join(module, name), text);
    for (const [name, text] of inside.filter(([one]) => /\.tf(\.json)?$/.test(one))) {
      const code = withoutComments(text);
      readData(module, code);
      const isJson = name.endsWith(".json");
      for (const { 0: whole, 1: source = "", index } of code.matchAll(isJson ? JSON_SOURCE : MODULE_SOURCE)) {
        if (!/^\.\.?\//.test(source)) continue;
        const called = posix.join(module, source).replace(/\/$/, "");
        const failure = isOutside(called) ? outside(source) : failureOf(() => readModule(called));
        // In JSON, a module's source cannot be told from another block's without parsing it.
        if (!failure || isJson) continue;
        const end = index + whole.length;
        const at = new SourceFile(join(root, module, name), text).range(end - source.length - 2, end);
        findings.push(specInvalid({ message: failure.message, fix: failure.fix ?? "Correct the path." }, at));
      }
    }
  };

  readModule(".");
  return Object.fromEntries(files);
}

function isOutside(path: string): boolean {
  return path === ".." || path.startsWith("../");
}

function outside(source: string): SlipwayError {
  return new SlipwayError(`The module ${source} is outside the folder of eks.terraform, so slipway cannot copy it.`, {
    fix: "Put a symbolic link to it in the folder and name that, or give a remote source.",
  });
}

function failureOf(read: () => void): SlipwayError | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof SlipwayError) return error;
    throw error;
  }
}
