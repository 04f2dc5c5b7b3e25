import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { layerRules } from "../../scripts/reference/layers.ts";
import { Folder, ROOT, succeeded } from "../support/folder.ts";

const inRepository = (path) => existsSync(join(ROOT, path));
const withoutCodeBlocks = (page) => readFileSync(join(ROOT, page), "utf8").replace(/^ *```.*?^ *```/gms, "");
const pages = [
  ...readdirSync(ROOT),
  ...["docs", "examples"].flatMap((dir) =>
    readdirSync(join(ROOT, dir), { recursive: true }).map((at) => join(dir, at)),
  ),
].filter((path) => path.endsWith(".md") && !path.includes(".slipway"));

/** The ids that GitHub gives to a page's headings. */
function anchors(page) {
  return [...withoutCodeBlocks(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function brokenLinks(page, exists) {
  return [...withoutCodeBlocks(page).matchAll(/\]\(([^)\s]+)\)/g)]
    .map(([, link]) => link)
    .filter((link) => !/^[a-z]+:/.test(link))
    .filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !exists(target) || (anchor !== undefined && !anchors(target).includes(anchor));
    });
}

test.each(pages)("the links of %s resolve in the repository", (page) => {
  expect(brokenLinks(page, inRepository)).toEqual([]);
});

test.each([
  ["docs/architecture.md", ["", "src"]],
  ["CONTRIBUTING.md", ["", "src/catalog"]],
])("the paths in %s exist", (page, bases) => {
  // Capitals and `*` mark a placeholder, so only the folder before one is looked for.
  const paths = [...withoutCodeBlocks(page).matchAll(/`(\w[\w./*-]*(?:\/|\.ts|\.mjs|\.jsonc?)|\.ci\/\w+)`/g)].map(
    ([, path]) => path.replace(/[^/]*[A-Z*].*/, ""),
  );
  expect(paths.length).toBeGreaterThan(20);
  expect(paths.filter((path) => !bases.some((base) => inRepository(join(base, path))))).toEqual([]);
});

test("docs/architecture.md lists the layers in the linter's order", () => {
  const listed = [...withoutCodeBlocks("docs/architecture.md").matchAll(/^\| `(\w+)\/` \|/gm)].map(([, name]) => name);
  const restricted = [...layerRules().matchAll(/"includes":\["src\/(\w+)\/\*/g)].map(([, name]) => name);
  expect(listed).toEqual([...restricted, "cli"]);
});

describe("the package", () => {
  const folder = new Folder();
  let packed;

  beforeAll(async () => {
    const source = folder.path("source");
    const skipped = ["node_modules", "dist", ".git", ".slipway"];
    cpSync(ROOT, source, { recursive: true, filter: (path) => !skipped.includes(basename(path)) });
    // Without its scripts, npm lists the files and builds nothing.
    const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
    writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
    mkdirSync(join(source, "examples/.slipway"));
    writeFileSync(join(source, "examples/.slipway/terraform.tfstate"), "{}");
    const pack = await folder.exec("npm", ["pack", "--dry-run", "--json"], { cwd: source });
    packed = JSON.parse(succeeded(pack).stdout)[0].files.map(({ path }) => path);
  });

  afterAll(() => folder.remove());

  test.each(pages)("holds %s and all that it links to", (page) => {
    const isPacked = (target) => packed.some((path) => path === target || path.startsWith(join(target, "/")));
    expect(packed).toContain(page);
    expect(brokenLinks(page, isPacked)).toEqual([]);
  });

  test("holds no state from running the examples", () => {
    expect(packed.filter((path) => path.includes(".slipway"))).toEqual([]);
  });
});
