import fc from "fast-check";
import { expect, test } from "vitest";
import { planText } from "../../../src/cli/print/plan.ts";
import { html } from "../../../src/cli/report/markup.ts";
import { planMarkdown } from "../../../src/cli/report/plan-markdown.ts";
import { planPage } from "../../../src/cli/report/plan-page.ts";
import { parseSavedPlan, requireSamePlan, savedPlan } from "../../../src/operations/report/saved-plan.ts";
import { example } from "../../support/folder.ts";
import { planOf, withApps } from "../../support/plans.ts";

const SHOP = example("1-alb-shop.yaml");

test("the diagram leads from the load balancer to the subnets, and marks only what changes", () => {
  const { topology } = planOf(SHOP, () => [
    { action: "update", address: "Deployment/loja/api" },
    { action: "delete", address: "Deployment/loja/old" },
  ]);
  expect(topology.edges).toEqual(
    expect.arrayContaining([
      ["balancer:alb/loja", "route:alb/loja /api"],
      ["route:alb/loja /api", "app:loja/api"],
      ["app:loja/api", "pool:general"],
      ["pool:general", "subnet:private_2"],
    ]),
  );
  expect(topology.nodes.filter(({ action }) => action).map(({ label, action }) => [label, action])).toEqual([
    ["loja/api", "update"],
    ["loja/old", "delete"],
  ]);
});

test.each([
  ["text", (plan) => planText(plan, process.stdout)],
  ["Markdown", (plan) => planMarkdown(plan).replaceAll("\\", "")],
  ["HTML", planPage],
])("in %s, the total says when its prices are another region's", (_, print) => {
  const cost = { monthlyUsd: 73, deltaUsd: 0, priceRegion: "us-east-1", items: [], notes: [] };
  const printed = (region) => print(planOf(SHOP, () => [], { cost: { ...cost, region } }));
  expect(printed("eu-west-1")).toContain("a month (unchanged), from the prices of us-east-1, not of eu-west-1");
  expect(printed("us-east-1")).not.toContain("from the prices of");
});

test("any text in a page comes back unchanged, and opens no tag or attribute", () => {
  const strings = fc.string({ unit: fc.constantFrom(..."<>&\"'#;38a é") });
  fc.assert(
    fc.property(strings, (text) => {
      const { source } = html`${text}`;
      expect(source).not.toMatch(/[<>"']/);
      expect(source.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))).toBe(text);
    }),
    { seed: 1 },
  );
});

test("text in a comment cannot close its fence, become a link or mention anyone", () => {
  const findings = [{ rule: "r", severity: "warning", message: "<img src=x> [a](b) @team\n# big", fix: "" }];
  const markdown = planMarkdown(
    planOf(SHOP, () => [{ action: "update", address: "a", details: ["x\n```\ny"] }], { findings }),
  );
  expect(markdown).toContain("\\<img src=x\\> \\[a\\](b) @\u200Bteam \\# big");
  expect(markdown).toContain("````diff\n");
});

test("a comment stays within GitHub's limit, says what it cut, and never cuts a deletion", () => {
  const creations = Array.from({ length: 4000 }, (_, index) => ({
    action: "create",
    address: `Service/shop/app-${index}`,
  }));
  const markdown = planMarkdown(
    planOf(withApps(SHOP, 30), () => [...creations, { action: "delete", address: "Namespace/data" }]),
  );
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toContain("- delete Namespace/data");
  expect(markdown).toMatch(/… and \d+ more/);
});

test("a saved plan is refused for another place, spec, choice or change", () => {
  const change = { stage: "s", layer: "charts", action: "update", address: "a", details: ["x: 1 -> 2"] };
  const plan = { name: "shop", place: "here", changes: [change], digests: { spec: "1", choices: "1" } };
  const saved = parseSavedPlan("plan.json", JSON.stringify(savedPlan(plan)));
  const against = (edits) => () => requireSamePlan(saved, { ...plan, ...edits });
  expect(against({})).not.toThrow();
  expect(against({ place: "there" })).toThrow("not for shop in there");
  expect(against({ digests: { spec: "2", choices: "1" } })).toThrow("The spec has changed");
  expect(against({ digests: { spec: "1", choices: "2" } })).toThrow("another resolved value has changed");
  expect(against({ changes: [{ ...change, details: ["x: 3 -> 2"] }] })).toThrow("The platform has changed");
  expect(against({ changes: [] })).toThrow("The platform has changed");
  expect(() => parseSavedPlan("tf.plan", "PK\u0003")).toThrow("tf.plan is not a plan");
});
