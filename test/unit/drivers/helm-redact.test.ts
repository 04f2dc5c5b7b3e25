import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { redact } from "../../../src/drivers/helm/redact.ts";
import { SEEDED } from "../../support/checks.ts";

const known =
  'db/templates/secret.yaml {{ fail (printf "the password %s is too weak" .Values.password) }} kind: Service';
const shown = (output, ...sensitive) => redact(output, { sensitive, known });

const FUNCTIONS = [
  (text) => text,
  (text) => text.toUpperCase(),
  (text) => text.slice(0, 6),
  (text) => [...text].reverse().join(""),
  (text) => text.replace(/[a-y]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) + 1)),
  (text) => btoa(text),
  (text) => btoa(btoa(`user:${text}`)),
  (text) => encodeURIComponent(text),
  (text) => createHash("sha1").update(text).digest("hex"),
];

test("no function of a secret survives in a chart's message or in a quoted value", () => {
  const places = [
    (text) => `Error: execution error at (db/templates/secret.yaml:3:4): the password ${text} is too weak`,
    (text) => `Error: Service "db" is invalid: metadata.labels: Invalid value: ${JSON.stringify(text)}: not a label`,
  ];
  const secret = fc.stringMatching(/^[g-y]{6}[a-zA-Z0-9@/ &+]{2,12}$/);
  fc.assert(
    fc.property(secret, fc.constantFrom(...FUNCTIONS), fc.constantFrom(...places), (value, encode, place) => {
      const pieces = encode(value).match(/[a-z\d]{5,}/gi) ?? [];
      for (const piece of pieces) expect(shown(place(encode(value)), value)).not.toContain(piece);
    }),
    SEEDED,
  );
});

test.each([
  [
    "Error: execution error at (db/templates/secret.yaml:3:4): the password aHVudGVyMg== is too weak",
    "Error: execution error at (db/templates/secret.yaml:3:4): the password (redacted) is too weak",
  ],
  [
    'Error: UPGRADE FAILED: Service "db" is invalid: spec.externalName: Invalid value: "ivoufs": must be a name',
    'Error: UPGRADE FAILED: Service "db" is invalid: spec.externalName: Invalid value: "(redacted)": must be a name',
  ],
  [
    'Error: failed calling webhook "mservice.elbv2.k8s.aws": no endpoints available',
    'Error: failed calling webhook "mservice.elbv2.k8s.aws": no endpoints available',
  ],
  ["Error: expected a number, got aHVudGVyMg== or HUNTER", "Error: expected a number, got (redacted) or (redacted)"],
  ["ivoufs\nis too weak", "(redacted)\nis too weak"],
])("%j keeps its sentence", (output, expected) => {
  expect(shown(output, "hunter2")).toBe(expected);
});

test("a secret that is also a word of the chart is redacted", () => {
  expect(shown("Error: execution error at (db/templates/secret.yaml:3:4): too weak", "weak")).toMatch(
    /too \(redacted\)$/,
  );
});

test("without sensitive values only a URL's credentials are masked", () => {
  expect(shown('Error: Get "https://me:pw@a.test/index.yaml?sig=abc": x1y2')).toBe(
    'Error: Get "https://*****@a.test/index.yaml?sig=***": x1y2',
  );
});
