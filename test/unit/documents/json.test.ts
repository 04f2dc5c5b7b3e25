import fc from "fast-check";
import { expect, test } from "vitest";
import { SourceFile } from "../../../src/diagnostics/source.ts";
import { jsonDocument, jsonOf } from "../../../src/documents/json.ts";

test("damaged JSON gives the value that JSON.parse gives, or a syntax error, and never throws", () => {
  const damage = fc.constantFrom("", ...',:"\\{}[]-.0e/\t\n\u00a0\u2028\ufeff', "//", "/**/", "\\u12", "tru");
  const seen = new Set();
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 2 }), fc.nat(), damage, fc.nat(2), (value, position, inserted, removed) => {
      const whole = JSON.stringify({ value });
      const at = 1 + (position % (whole.length - 1));
      const text = whole.slice(0, at) + inserted + whole.slice(at + removed);
      const document = jsonDocument(new SourceFile("a.json", `log\n${text}`), 4);
      seen.add(document.parseErrors[0]?.kind);
      if (document.parseErrors.length > 0) expect(jsonOf(text)).toBeUndefined();
      else expect(document.value).toEqual(JSON.parse(text.slice(0, document.place.end - 4)));
    }),
    { seed: 5, numRuns: 3000 },
  );
  expect(seen).toEqual(new Set([undefined, "syntax"]));
});
