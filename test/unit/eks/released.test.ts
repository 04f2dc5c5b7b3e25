import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { parseStoredModel } from "../../../src/model/eks/stored.ts";
import { terraformConfiguration } from "../../../src/render/eks/terraform.ts";
import { addressOf } from "../../../src/render/hcl/tree.ts";
import { account, EXAMPLES, edited } from "../../support/eks.ts";

// The files in released/ are what users hold. Unlike golden files they are never rewritten: a new format adds its own.
test.each(EXAMPLES)("a format 1 record of %s opens whole, and the unchanged spec keeps every address", (name) => {
  const { model, addresses } = JSON.parse(
    readFileSync(new URL(`released/format-1-${name}.json`, import.meta.url), "utf8"),
  );
  const previous = parseStoredModel(JSON.stringify(model));
  expect(previous).toMatchObject(model);
  const loaded = edited(name);
  const next = resolveEks(loaded, previous, account(loaded));
  expect(Object.values(terraformConfiguration(next)).flat().map(addressOf)).toEqual(expect.arrayContaining(addresses));
  expect(next.network).toEqual(previous.network);
});
