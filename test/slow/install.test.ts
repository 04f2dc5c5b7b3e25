import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Folder, ROOT, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";

const NOBODY = 65_534;
const LEFT_OUT = ["node_modules", "dist", ".git", ".slipway"];

/** A new user: not root, outside the checkout, with an empty home and so none of our tools. */
describe("installing slipway", () => {
  const folder = new Folder();
  const isRoot = process.getuid?.() === 0;
  const home = folder.path("home");
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_|SLIPWAY_|XDG_|MAMBA_ROOT|NODE_(ENV|PATH)$|VITEST)/i.test(name),
  );
  // The new user has neither our node_modules nor root's home on PATH.
  const PATH = process.env.PATH.split(":").filter(
    (entry) => !entry.includes("node_modules") && !(isRoot && entry.startsWith("/root")),
  );
  const newUser = {
    ...(isRoot && { uid: NOBODY, gid: NOBODY }),
    extendEnv: false,
    env: { ...Object.fromEntries(inherited), HOME: home, PATH: PATH.join(":") },
  };
  const shell = async (cwd, line) =>
    succeeded(await folder.exec("sh", ["-ec", line], { ...newUser, cwd: folder.path(cwd) }));
  let packed;

  beforeAll(async () => {
    cpSync(ROOT, folder.path("source"), { recursive: true, filter: (path) => !LEFT_OUT.includes(basename(path)) });
    symlinkSync(join(ROOT, "node_modules"), folder.path("source/node_modules"));
    const pack = await folder.exec("npm", ["pack", "--json", "--pack-destination", folder.dir], {
      cwd: folder.path("source"),
    });
    [packed] = JSON.parse(succeeded(pack).stdout);
    for (const made of ["node_modules", "dist"]) rmSync(folder.path("source", made), { recursive: true });
    for (const name of ["home", "from-tarball", "from-git"]) mkdirSync(folder.path(name));
    chmodSync(folder.dir, 0o755);
    if (isRoot) succeeded(await folder.exec("chown", ["-R", `${NOBODY}:${NOBODY}`, "."]));
  });

  afterAll(async () => {
    for (const name of ["from-tarball", "from-git"]) await shell(name, "npx --no slipway sandbox stop || true");
    folder.remove();
  });

  async function firstFiveMinutes(cwd, source) {
    await shell(cwd, `npm init --yes && npm install --no-audit --no-fund ${source}`);
    await shell(cwd, "npx slipway init existing --name hello --context local && npx slipway check");
    await shell(cwd, "npx slipway up --sandbox --yes");
    const { healthy, endpoints } = JSON.parse((await shell(cwd, "npx slipway status --sandbox --json")).stdout);
    expect(healthy).toBe(true);
    expect((await get(endpoints[0].url, { host: endpoints[0].hosts[0] })).json).toHaveProperty("pod");
    await shell(cwd, "npx slipway sandbox stop");
  }

  test("the package holds only what runs, its types, the schema, the manual and the examples", () => {
    const paths = packed.files.map(({ path }) => path);
    expect(paths.filter((path) => !/^(dist|docs|examples)\//.test(path)).sort()).toEqual([
      "CHANGELOG.md",
      "CONTRIBUTING.md",
      "LICENSE",
      "README.md",
      "package.json",
      "schema.json",
    ]);
    expect(paths).toEqual(expect.arrayContaining(["dist/slipway.cjs", "dist/index.js", "dist/types/index.d.ts"]));
  });

  test("from the tarball, init, check and up --sandbox work", () =>
    firstFiveMinutes("from-tarball", `../${packed.filename}`));

  test("from a git URL too", async () => {
    await shell(
      "source",
      "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test",
    );
    await firstFiveMinutes("from-git", `git+file://${folder.path("source")}`);
  });
});
