import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { example, Folder, ROOT, succeeded } from "../../support/folder.ts";

const folder = new Folder();
const tsc = (...args) => folder.exec(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...args]);

// The tarball is unpacked as npm would, with this checkout's dependencies beside it.
beforeAll(async () => {
  succeeded(await tsc("-p", join(ROOT, "tsconfig.types.json")));
  const { stdout } = succeeded(
    await folder.exec("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder.dir], { cwd: ROOT }),
  );
  const installed = folder.path("node_modules/slipway");
  mkdirSync(installed, { recursive: true });
  succeeded(await folder.exec("tar", ["-xzf", stdout.split("\n").at(-1), "-C", installed, "--strip-components=1"]));
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  symlinkSync(join(ROOT, "node_modules/@types"), folder.path("node_modules/@types"));
  folder.write("package.json", '{"type": "module"}');
});
afterAll(() => folder.remove());

test("the library's example compiles against the packed types and runs, and a wrong spec does not compile", async () => {
  const program = example("library/environments.ts");
  folder.write("right.ts", program);
  folder.write("wrong.ts", program.replace('"per-zone"', '"per-pool"'));
  const { stdout } = await tsc(
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "--types",
    "node",
    "right.ts",
    "wrong.ts",
  );
  expect(stdout.match(/^\S+(?=\(\d+,\d+\): error)/gm)).toEqual(["wrong.ts"]);
  expect(succeeded(await folder.exec(process.execPath, ["right.js"])).stdout).toMatch(
    /^staging: [\s\S]*^production: /m,
  );
});

test("the packed command starts a project whose schema line leads to the schema", async () => {
  succeeded(await folder.exec(folder.path("node_modules/slipway/dist/slipway.cjs"), ["init", "existing"]));
  const schema = /\$schema=(.*)/.exec(folder.read("slipway.yaml"))[1];
  expect(schema).toBe("./node_modules/slipway/schema.json");
  expect(JSON.parse(folder.read(schema)).title).toBe("slipway.yaml");
});
