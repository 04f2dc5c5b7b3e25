import { afterAll, expect, test } from "vitest";
import { CHARTS } from "../../../src/catalog/charts.ts";
import { STAND_IN_CHARTS } from "../../../src/sandbox/controllers/charts/built-in.ts";
import { startChartMirror } from "../../../src/sandbox/controllers/charts/mirror.ts";
import { Bench } from "./harness.ts";

const files = (version) => ({
  "templates/note.yaml": `kind: ConfigMap\ndata: {said: "é ${version} {{ .Chart.AppVersion }}"}\n`,
});
const bench = new Bench();
const mirror = await startChartMirror([...STAND_IN_CHARTS, { name: "note", versions: ["1.0.0", "v2.0.0"], files }]);
afterAll(() => Promise.all([mirror.stop(), bench.stop()]));

const helm = (...args) => bench.tool({}, "helm", [...args, "--repo", mirror.url]);

test("Helm renders each offered version, and no other", async () => {
  expect((await helm("template", "note", "--version", "v2.0.0")).all).toContain("é v2.0.0 v2.0.0");
  expect((await helm("template", "note", "--version", "1.5.0")).all).toContain("not found");
  mirror.offer("note", "1.5.0");
  expect((await helm("template", "note", "--version", "1.5.0")).all).toContain("é 1.5.0 1.5.0");
});

test.each(Object.values(CHARTS))("the catalog's $chart $version is on offer", async ({ chart, version }) => {
  expect((await helm("show", "chart", chart, "--version", version)).stdout).toContain(`version: ${version}`);
});
