import { expect, test } from "vitest";
import { specFromText } from "../../../src/drivers/files/spec-file.ts";

const spec = (value) =>
  `slipway: 1\nname: a\nkubernetes: "1.34"\nexisting: {context: c}\napps:\n  a: {image: x, env: {A: "${value}"}}\n`;

test("an unset secret is a mistake, unless the caller gives a value for it; a plain variable always is", () => {
  const lenient = { variables: { SET: "real" }, unsetSecret: (name) => `no ${name}` };
  expect(() => specFromText("s.yaml", spec("${secret:KEY}"), { variables: {} })).toThrow("1 mistake");
  const { secret } = specFromText("s.yaml", spec("${secret:KEY}${secret:SET}"), lenient);
  expect([secret("KEY"), secret("SET")]).toEqual(["no KEY", "real"]);
  expect(() => specFromText("s.yaml", spec("${KEY}"), lenient)).toThrow("1 mistake");
});

test.each(["", " \n", "$(KEY)", "${secret:KEY}"])("a secret of %j is refused like an unset one", (KEY) => {
  const load = (options) => specFromText("s.yaml", spec("db://${secret:KEY}@x"), { variables: { KEY }, ...options });
  expect(load).toThrow("1 mistake");
  expect(load({ unsetSecret: () => "unused" }).secret("KEY")).toBe("unused");
});
