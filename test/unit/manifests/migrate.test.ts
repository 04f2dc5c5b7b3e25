import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { migrateText } from "../../../src/manifests/migrate/migrate.ts";
import { readIngress } from "../../../src/routing/ingress.ts";
import { SEEDED } from "../../support/checks.ts";

const OLD = readFileSync("test/cases/migrate/old.yaml", "utf8");
const head = (apiVersion, kind) => `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: a}\n`;

test("every kind is rewritten in place, with its comments, and a second run changes nothing", async () => {
  const { text, findings } = migrateText("old.yaml", OLD);
  expect(findings).toEqual([]);
  await expect(text).toMatchFileSnapshot("golden/migrated.yaml");
  for (const comment of OLD.match(/#.*/g)) expect(text).toContain(comment);
  expect(migrateText("old.yaml", text)).toEqual({ text, migrated: [], findings: [] });
});

describe("what cannot be carried over is said", () => {
  test.each([
    [head("policy/v1beta1", "PodSecurityPolicy"), /Pod Security Admission/],
    [head("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"), /by hand/],
    [
      `${head("admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration")}webhooks: [{name: a}]\n`,
      /sideEffects/,
    ],
    [`${head("apps/v1beta1", "Deployment")}spec: {template: {}}\n`, /no selector/],
  ])("%j is left as it is", (text, pattern) => {
    const result = migrateText("a.yaml", text);
    expect(result.text).toBe(text);
    expect(JSON.stringify(result.findings)).toMatch(pattern);
  });

  test("an annotation stays when its controller needs it, or an anchor shares it", () => {
    const gce =
      "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata:\n  name: a\n  annotations: {kubernetes.io/ingress.class: gce}\nspec: {rules: []}\n";
    const shared = gce.replace("annotations: {", "annotations: &a {x: y1, ").replace("gce}", "nginx}\n  labels: *a");
    for (const text of [gce, shared]) {
      const result = migrateText("a.yaml", text);
      expect(result.text).toBe(text.replace("extensions/v1beta1", "networking.k8s.io/v1"));
      expect(result.migrated[0].notes).toEqual([expect.stringMatching(/keeps its/)]);
    }
  });
});

test("any Ingress, in any style, keeps its routes", () => {
  const port = fc.constantFrom(80, 8080, "http", "use-annotation");
  const backend = fc
    .record({ serviceName: fc.constantFrom("a", "on", "b"), servicePort: port })
    .map((one) => ({ ...one }));
  const path = fc.record(
    { backend, path: fc.constantFrom("/", "/*", "/a #b"), pathType: fc.constant("Prefix") },
    { requiredKeys: ["backend"] },
  );
  const rule = fc.record(
    { host: fc.constant("a.example"), http: fc.record({ paths: fc.array(path, { minLength: 1, maxLength: 3 }) }) },
    { requiredKeys: ["http"] },
  );
  const annotations = fc.subarray(["a", "kubernetes.io/ingress.class", "z"], { minLength: 1 });
  const style = fc.constantFrom(
    (object) => stringify(object, { version: "1.1" }),
    (object) => stringify(object, { version: "1.1", indent: 4, indentSeq: false }),
    (object) => stringify(object, { version: "1.1", collectionStyle: "flow" }),
    (object) => JSON.stringify(object),
    (object) => JSON.stringify(object, null, 2),
  );
  const routes = (object) => {
    const { rules, defaultBackend, className, annotations: own } = readIngress(object);
    const paths = rules.flatMap((one) =>
      one.paths.map(({ host, path, pathType, backend }) => [host, path, pathType, backend.target]),
    );
    return [paths, defaultBackend?.target, own.get("kubernetes.io/ingress.class") ?? className];
  };
  fc.assert(
    fc.property(
      fc.record({ backend, rules: fc.array(rule, { maxLength: 2 }) }, { requiredKeys: ["rules"] }),
      annotations,
      style,
      (spec, keys, write) => {
        const metadata = { name: "a", annotations: Object.fromEntries(keys.map((key) => [key, "nginx"])) };
        const old = JSON.parse(JSON.stringify({ apiVersion: "extensions/v1beta1", kind: "Ingress", metadata, spec }));
        const { text, findings } = migrateText("in", write(old));
        const result = write(old).startsWith('{"') ? JSON.parse(text) : parse(text, { version: "1.1" });
        expect(findings).toEqual([]);
        expect(text).not.toMatch(/serviceName|v1beta1|ingress\.class/);
        expect(routes(result)).toEqual(routes(old));
      },
    ),
    SEEDED,
  );
});
