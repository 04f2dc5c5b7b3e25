import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, renameSync, rmSync } from "node:fs";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { defineSpec } from "../../src/drivers/files/define-spec.ts";
import { loadSpec } from "../../src/drivers/files/spec-file.ts";
import { remotePath } from "../../src/drivers/git.ts";
import { platformDir } from "../../src/operations/run/context.ts";
import { createContext } from "../../src/operations/run/open.ts";
import { recordOwner, requireOwner } from "../../src/operations/run/ownership/index.ts";
import { Folder } from "../support/folder.ts";

const SHOP = { web: "ghcr.io/acme/web:1", api: "ghcr.io/acme/api:1" };
const BLOG = { web: "ghcr.io/other/blog:1" };
let root;
let stored;
const record = {
  where: "the record",
  read: async () => stored,
  async write(json) {
    stored = json;
  },
};

beforeEach(() => {
  root = new Folder();
  stored = undefined;
});
afterEach(() => root.remove());

const specOf = (images) => ({
  slipway: 1,
  name: "deploy",
  kubernetes: "1.34",
  existing: { context: "c" },
  apps: Object.fromEntries(Object.entries(images).map(([name, image]) => [name, { image, port: 8080 }])),
});
const write = (dir, images) => root.write(`${dir}/slipway.yaml`, JSON.stringify(specOf(images)));
const git = (dir, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
    cwd: root.path(dir),
    stdio: "pipe",
  });

/** A repository with two commits, and the spec in its `deploy` folder. */
function repository(dir, images, remote) {
  write(`${dir}/deploy`, images);
  git(dir, "init");
  git(dir, "add", ".");
  git(dir, "commit", "-m", dir);
  git(dir, "commit", "--allow-empty", "-m", "second");
  if (remote) git(dir, "remote", "add", "origin", remote);
}

function shallowClone(from, to, remote) {
  git(".", "clone", "--depth=1", `file://${root.path(from)}`, to);
  if (remote) git(to, "remote", "set-url", "origin", remote);
}

async function contextOf(from, options = {}) {
  const context = createContext(
    typeof from === "string" ? await loadSpec(root.path(from, "slipway.yaml")) : from,
    options,
  );
  mkdirSync(platformDir(context), { recursive: true });
  return context;
}
const up = async (from, options) => recordOwner(await contextOf(from, options), record);
const verdict = async (from) =>
  requireOwner(await contextOf(from), record).then(
    () => "ours",
    (error) => error.findings[0].rule,
  );
const copy = (from, to) =>
  cpSync(root.path(from), root.path(to), { recursive: true, filter: (path) => !path.endsWith(".slipway") });

describe("in git", () => {
  test("a shallow clone by another form of the URL is the owner, on any branch and after any edit", async () => {
    repository("first", SHOP, "https://ci:hunter2@git.example.com/Acme/shop.git");
    await up("first/deploy");
    expect(stored).not.toMatch(/hunter2|ci:/);
    shallowClone("first", "ci", "git@work:acme/shop");
    git("ci", "checkout", "-b", "rewrite");
    write("ci/deploy", BLOG);
    await up("ci/deploy");
    git(".", "clone", "first", "mirrored");
    git("mirrored", "remote", "set-url", "origin", "git@work:mirrors/renamed");
    expect([await verdict("first/deploy"), await verdict("mirrored/deploy")]).toEqual(["ours", "ours"]);
  });

  test("so is a shallow clone of a repository that has no remote", async () => {
    repository("first", SHOP);
    await up("first/deploy");
    shallowClone("first", "ci");
    write("ci/deploy", BLOG);
    expect(await verdict("ci/deploy")).toBe("ours");
    shallowClone("first", "pushed", "git@work:acme/shop");
    expect(await verdict("pushed/deploy")).toBe("ours");
  });

  test("another repository and another folder are refused, even with the very same spec", async () => {
    repository("first", SHOP, "git@work:acme/shop");
    await up("first/deploy");
    repository("other", SHOP, "git@work:acme/blog");
    repository("local", SHOP);
    shallowClone("other", "ci", "git@work:acme/blog");
    cpSync(root.path("first/deploy"), root.path("first/staging"), { recursive: true });
    for (const dir of ["other/deploy", "local/deploy", "ci/deploy", "first/staging"])
      expect(await verdict(dir), dir).toBe("not-ours");
    await expect(up("other/deploy")).rejects.toMatchObject({
      findings: [{ message: expect.stringContaining("deploy/ of the git repository acme/shop") }],
    });
  });

  test("a folder that moves takes its clones along, and a copy outside git does not erase the repository", async () => {
    repository("first", SHOP, "git@work:acme/shop");
    await up("first/deploy");
    git("first", "mv", "deploy", "platform");
    git("first", "commit", "-m", "move");
    await up("first/platform");
    copy("first/platform", "plain");
    await up("plain");
    shallowClone("first", "ci", "git@work:acme/shop");
    write("ci/platform", BLOG);
    expect(await verdict("ci/platform")).toBe("ours");
  });
});

describe("outside git", () => {
  test.for([
    ["a plain copy", SHOP, "ours"],
    ["new tags", { web: "ghcr.io/acme/web:2", api: `ghcr.io/acme/api@sha256:${"0".repeat(64)}` }, "ours"],
    ["one more app", { ...SHOP, jobs: "ghcr.io/acme/jobs:1" }, "ours"],
    ["one app fewer", { web: SHOP.web }, "ours"],
    ["another project's web", BLOG, "not-ours"],
    ["another project with the same web", { web: SHOP.web, blog: BLOG.web }, "not-ours"],
    ["no app at all", {}, "not-ours"],
  ])("%s", async ([, images, expected]) => {
    write("first", SHOP);
    await up("first");
    write("second", images);
    expect(await verdict("second")).toBe(expected);
  });

  test("the same folder stays the owner after any edit, without .slipway/ or after a move", async () => {
    write("first", SHOP);
    await up("first");
    write("first", BLOG);
    rmSync(root.path("first/.slipway"), { recursive: true });
    await up("first");
    renameSync(root.path("first"), root.path("moved"));
    write("moved", SHOP);
    expect(await verdict("moved")).toBe("ours");
  });

  test("after an adoption the first project is refused, however alike the two are", async () => {
    write("first", { ...SHOP, jobs: "ghcr.io/acme/jobs:1" });
    await up("first");
    write("second", { web: SHOP.web });
    expect(await verdict("second")).toBe("not-ours");
    await up("second", { adopt: true });
    expect([await verdict("first"), await verdict("second")]).toEqual(["not-ours", "ours"]);
  });
});

test("a spec from the library is known by its contents, wherever its program is started", async () => {
  repository("first", BLOG);
  mkdirSync(root.path("first/scripts"));
  const from = (dir, images) => defineSpec(specOf(images), { dir: root.path(dir) });
  await up(from("first", SHOP));
  expect(await verdict(from("first/scripts", SHOP))).toBe("ours");
  expect(await verdict(from("first/scripts", BLOG))).toBe("not-ours");
});

test("every form of a remote's URL gives one path, with nothing of its credentials", () => {
  const word = fc.stringMatching(/^[a-z][a-z0-9-]{3,8}$/);
  const property = fc.property(word, word, fc.string(), (owner, name, password) => {
    const forms = [
      `https://me:${password}@git.example.com/${owner}/${name}.git`,
      `https://git.example.com:8443/${owner}/${name}/?token=secret`,
      `ssh://git@git.example.com:7999/${owner}/${name}.git`,
      `git@git.example.com:${owner}/${name}.git`,
      `alias:${owner}/${name}`,
      `https://git.example.com/scm/${owner}/${name}.git`,
      `git@ssh.example.com:v3/${owner}/${name}`,
      `https://example.com/${owner}/_git/${name}`,
    ];
    expect(new Set(forms.map(remotePath))).toEqual(new Set([`${owner}/${name}`]));
  });
  fc.assert(property, { seed: 1 });
});
