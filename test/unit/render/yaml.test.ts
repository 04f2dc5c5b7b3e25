import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { toYaml } from "../../../src/render/yaml.ts";

test("any value reads back the same in YAML 1.1 and 1.2", () => {
  const words = [
    "y",
    "No",
    "on",
    "null",
    "e5",
    "E-3",
    "e",
    "~",
    "<<",
    "=",
    "0755",
    "1.30",
    "1:20",
    "2026-01-02",
    "a",
    "/",
    "http",
  ];
  const marks = [...":-._/#? \n'\"{[,*&!|>%@é\u2028"];
  const text = fc.array(fc.constantFrom(...words, ...marks), { maxLength: 3 }).map((parts) => parts.join(""));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, text, fc.integer(), fc.constantFrom(true, null, 0.5)),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(text, tie("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const same = (member) => {
    for (const version of ["1.1", "1.2"]) expect(parse(toYaml({ member }), { version })).toEqual({ member });
  };
  fc.assert(fc.property(value, same), { seed: 3, numRuns: 500 });
});

test("a key is quoted where a value would be", () => {
  expect(toYaml({ "a\u2028": "x\ny", "0o17": 1 })).toBe('"a\\u2028": |-\n  x\n  y\n"0o17": 1\n');
});

test("a name stays plain, unless a parser would read it as a boolean, null or number", () => {
  for (const name of ["e", "edge", "none", "apps/v1", "app-0.example.com"]) expect(toYaml(name)).toBe(`${name}\n`);
  for (const word of ["Y", "n", "OFF", "True", "NULL", "e_1", "E-3"]) expect(toYaml(word)).toBe(`"${word}"\n`);
});
