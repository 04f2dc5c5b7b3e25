// Builds dist/: the CLI, the library with its types, and the sandbox's daemon. `--no-types` is quicker.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const { version, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
// What every command needs is bundled, since one file loads far faster than hundreds. The rest loads on first use.
const bundled = ["zod", "yaml", "commander", "picocolors", "ipaddr.js", "smol-toml", "execa", "@exodus/bytes"];
const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  // Its build for Node looks up two variables of the environment for each token, and prints the token if one is set.
  alias: { yaml: join(packageFolder("yaml"), "browser/index.js") },
  define: { SLIPWAY_VERSION: JSON.stringify(version) },
  logLevel: "warning",
};
const esm = {
  ...common,
  format: "esm",
  banner: {
    js: 'import{createRequire as __require_for}from"node:module";const require=__require_for(import.meta.url);',
  },
};

const cli = {
  ...common,
  format: "cjs",
  entryPoints: ["src/cli/main.ts"],
  write: false,
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "eof",
  define: { ...common.define, "import.meta.url": "__module.url" },
};
// Loading a bundle takes time by its size, and `render` without --live needs half of it: only these of the late imports.
const FOR_RENDER = /\/(operations\/render|files\/spec-file|(eks|aks|existing)\/index)\.ts$/;
const onlyRender = {
  name: "only-render",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\.ts$/ }, ({ kind, path }) =>
      kind === "dynamic-import" && !FOR_RENDER.test(path) ? { external: true } : undefined,
    ),
};

const [whole, forRender] = await Promise.all([
  build(cli),
  build({ ...cli, minify: true, plugins: [onlyRender] }),
  build({ ...esm, entryPoints: ["src/index.ts"], outfile: "dist/index.js" }),
  build({ ...esm, entryPoints: ["src/sandbox/daemon/main.ts"], outfile: "dist/sandbox-daemon.js" }),
]);
for (const name of readdirSync("dist")) if (name.endsWith(".bytecode")) rmSync(join("dist", name));
replace("dist/slipway.cjs", readFileSync("scripts/launcher.cjs"), 0o755);
await Promise.all([writeCli("cli", whole), writeCli("render", forRender)]);
if (!process.argv.includes("--no-types")) writeTypes();

/** The bundle as the function that scripts/launcher.cjs calls, in ASCII, which is the quickest to read. */
async function writeCli(name, { outputFiles }) {
  const body = outputFiles[0].text
    .replace(/(?<![\w.$])import\((?=\s*")/g, "__import(")
    .replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const hash = createHash("sha256").update(body).digest("hex").slice(0, 16);
  const head = '"use strict";const __module={get url(){return require("node:url").pathToFileURL(__filename).href}};';
  replace(
    `dist/${name}.cjs`,
    `(function(require,__filename,__dirname,__import){${head}${body}\n})\n// ${hash}\n`,
    0o644,
  );
  await once(
    spawn(process.execPath, ["scripts/save-bytecode.cjs", name], { stdio: "ignore", timeout: 120_000 }),
    "exit",
  );
}

function writeTypes() {
  const compiler = join(packageFolder("typescript"), "bin/tsc");
  rmSync("dist/types", { recursive: true, force: true });
  execFileSync(process.execPath, [compiler, "-p", "tsconfig.types.json"], { stdio: "inherit" });
}

function packageFolder(name) {
  return dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
}

function replace(path, content, mode) {
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
}
