import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { terraformConfiguration } from "../../../src/render/eks/terraform.ts";
import { block, concat, fromData, ref } from "../../../src/render/hcl/tree.ts";
import { writeBlocks } from "../../../src/render/hcl/write.ts";
import { shop } from "../../support/eks.ts";
import { Folder, succeeded } from "../../support/folder.ts";
import { engine } from "./engines.ts";

const folder = new Folder();
afterAll(() => folder.remove());

const piece = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.constantFrom(
      "$",
      "%",
      "{",
      "}",
      "${",
      "%{",
      "$${",
      "~",
      '"',
      "\\",
      "\n",
      "\r",
      "\0",
      "for",
      "null",
      "#",
      " ",
    ),
  },
  fc.string({ unit: "binary", maxLength: 3 }),
);
// HCL itself normalises every string to NFC.
const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join("").normalize());
const map = fc.dictionary(text, text, { maxKeys: 6 });

function sample(arbitrary, numRuns) {
  return fc.sample(arbitrary, { seed: 1, numRuns });
}

test("any tag, label, template or data comes back from the real parser, in text that fmt leaves alone", async () => {
  const model = resolveEks(shop(), undefined);
  const cases = [];
  for (const [tags, labels] of sample(fc.tuple(map, map), 150)) {
    const configuration = terraformConfiguration({ ...model, tags, pools: [{ ...model.pools[0], labels }] });
    const own = { "slipway.dev/pool": "general", "slipway.dev/pool-id": model.pools[0].id };
    cases.push([configuration["providers.tf"][0].body.items.tags, { ...tags, "slipway.dev/platform": "shop" }]);
    cases.push([configuration["pools.tf"].at(-1).body.items.labels, { ...labels, ...own }]);
  }
  for (const [before, after] of sample(fc.tuple(text, text), 300)) {
    cases.push([concat(before, ref("local.middle"), after), `${before}|${after}`]);
  }
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.array(tie("tree"), { maxLength: 4 }),
      fc.dictionary(text, tie("tree"), { maxKeys: 4 }),
    ),
  }));
  for (const data of sample(tree, 200)) cases.push([fromData(data), data]);

  const values = cases.map(([value]) => value);
  folder.write(
    "main.tf",
    writeBlocks([block("locals", [], { middle: "|" }), block("output", ["all"], { value: values })]),
  );
  const tofu = await engine("tofu");
  succeeded(await folder.exec(tofu, ["fmt", "-check", "-diff"]));
  succeeded(await folder.exec(tofu, ["apply", "-auto-approve", "-no-color"]));
  expect(JSON.parse(folder.read("terraform.tfstate")).outputs.all.value).toEqual(cases.map(([, expected]) => expected));
});
