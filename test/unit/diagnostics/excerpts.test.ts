import { expect, test } from "vitest";
import { withoutUrlCredentials } from "../../../src/diagnostics/url-credentials.ts";
import { chartMirrorOf } from "../../../src/drivers/helm/repositories.ts";
import { readInput } from "../../../src/manifests/input.ts";
import { parseValues } from "../../../src/render/charts/values.ts";
import { load } from "../render/support.ts";

function thrown(work) {
  try {
    work();
  } catch (error) {
    return JSON.stringify([error.message, error.findings]);
  }
  throw new Error("Nothing was refused.");
}

const HEAD = "slipway: 1\nname: a\nkubernetes: '1.34'\nexisting: {context: c}\n";

test.each([
  "charts:\n  a: {repository: 'https://me:hunter2@a.test', chart: a, version: 1.0.0}",
  "charts:\n  a: {repository: 'https://hunter2@a.test/x', chart: a, version: 1.0.0}",
  "charts:\n  a: {repository: 'https://me:x/hunter2@hunter2@a.test', chart: a, version: 1.0.0}",
  "charts:\n  a: {repository: 'me:hunter2@a.test', chart: a, version: 1.0.0}",
  "charts:\n  a: {chart: 'oci://me:hunter2@a.test/a', version: 1.0.0}",
  "charts:\n  a: {repository: 'https://a.test/?sig=hunter2', chart: a, version: latest}",
  "chartMirror: ${URL}",
  "manifests: ['https://me:hunter2@a.test/all.yaml']",
  "charts:\n  a: {chart: a, values: {extra: [{kind: Secret, stringData: {a: hunter2}}]}}",
])("a spec's mistake does not show the password in %j", (text) => {
  expect(thrown(() => load(HEAD + text, { variables: { URL: "https://me:hunter2@a.test" } }))).not.toContain("hunter2");
});

test("a mirror with credentials is refused without showing them", () => {
  expect(thrown(() => chartMirrorOf({ SLIPWAY_CHART_MIRROR: "https://me:hunter2@a.test" }))).not.toContain("hunter2");
});

test.each(["oci://a.test:5000/a@sha256:abc", "postgres://api:${secret:DB}@db", "https://a.test/ and me@a.test"])(
  "%s is not masked",
  (text) => expect(withoutUrlCredentials(text)).toBe(text),
);

const WRONG = "{apiVersion: apps/v1, kind: deployment, metadata: {name: b}}";

test.each([
  `[${WRONG}, {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: hunter2}}]`,
  `[{apiVersion: v1, kind: Secret, metadata: {name: a},\n  data: {a: hunter2}}, ${WRONG}]`,
  `[${WRONG}, {data: {a: hunter2},\n  apiVersion: v1, kind: Secret, metadata: {name: a}}]`,
  "{apiVersion: v1, kind: Secret, metadata: {name: a},\n  data: {a: hunter2}}}",
])("a finding does not show a Secret on its line: %j", (text) => {
  const { findings } = readInput("a.yaml", text, "named");
  expect(findings).not.toEqual([]);
  expect(JSON.stringify(findings)).not.toContain("hunter2");
});

test("the object after a Secret keeps its excerpt", () => {
  const text = `- apiVersion: v1\n  kind: Secret\n  metadata:\n    name: a\n- ${WRONG}\n`;
  expect(readInput("a.yaml", text, "named").findings[0].at.excerpt).toContain("deployment");
});

test.each(["a: *hunter2", "a: hunter2\uFFFD", 'a: "x"hunter2', "a: |hunter2\n  b", 'a: "hunter2\\q"', "a: b: hunter2"])(
  "a broken values file is not quoted: %j",
  (text) => expect(thrown(() => parseValues("v.yaml", text))).not.toContain("hunter2"),
);
