import fc from "fast-check";
import { expect, test } from "vitest";
import { withEnvFile } from "../../../src/spec/load/env-file.ts";
import { expand } from "../../../src/spec/load/variables.ts";
import { SEEDED } from "../../support/checks.ts";

const read = (text) => withEnvFile(new Map([["OLD", "old"]]), "vars.sh", text);

test.each([
  ["A=b", "b"],
  ["  export   A=b  # why", "b"],
  ["A = b", "b"],
  ["A=", ""],
  ["A= # nothing", ""],
  ["A=b#c", "b#c"],
  ["A=East US", "East US"],
  ['A="a \\"b\\" \\$c # d"', 'a "b" $c # d'],
  ["A='$b `c`'", "$b `c`"],
  ['A="one\ntwo"\nB=c', "one\ntwo"],
  ["B=b\nA=${B}-$OLD-${NONE:-d}", "b-old-d"],
  ["export B=1 A=2", "2"],
  ["A=b; export A", "b"],
  ['#!/bin/sh\nset -e\necho "it\'s on"\nA=1\nA=2', "2"],
  ["if true; then\n  B=1\nfi\nA=after", "after"],
  ["B=$(cat x)\nA=fine", "fine"],
  ["B=$(cat <<EOF\nA=inside\nEOF\n)\nA=outside", "outside"],
  ["A=cost 5$", "cost 5$"],
])("%j sets A to %j", (text, value) => {
  expect(read(text).get("A")).toBe(value);
});

test.each([
  "A=$(id)",
  "A=`id`",
  'A="x $(id)"',
  "A=a;id",
  "A=a|b",
  "A=$NONE",
  "A=${OLD%d}",
  "A=~/x",
  'A="open',
  "A+=b",
  "B=$(id)\nA=$B",
  "if true; then\n  A=1\nfi",
  '[ -n "$X" ] && A=1',
  "f() {\n  A=1\n}",
])("%j leaves A a problem that names its line", (text) => {
  expect(read(text).get("A").message).toMatch(/variable A is set at vars.sh:\d/);
});

const tag = (text) => expand("${TAG:-latest}", read(text));

test.each([
  ...["source ./more.sh", ". ./more.sh", "[ -f x ] && . x", "set -a; source x; set +a", 'eval "$(direnv export sh)"'],
  ...["export $(grep -v '^#' .env | xargs)", "if true; then source x; fi", "B=1; source x", "dotenv"],
  ...["set TAG=9", 'set "TAG=9"', "SET TAG=9", "setx TAG 9", "setenv TAG 9", "set -gx TAG 9", "$env:TAG = '9'"],
  ...["TAG: 9", '  "TAG": "9",', "- TAG=9", "TAG := 9", "TAG ?= 9", "ENV TAG=9", "ENV TAG 9", "EXPORT TAG=9"],
  ...["declare TAG=9", "typeset -x TAG=9", "local TAG=9", 'export "TAG=9"', "read -r TAG < file", ': "${TAG:=9}"'],
  ...["B=1 TAG=9", "B=1; TAG=9", "export B=$(id -u) TAG=9", "\u200bTAG=9", "TAG=ENC[AES256_GCM,data:x,type:str]"],
])("%j stops a spec that uses TAG, even with a default or an earlier value", (line) => {
  expect(tag(`\n${line}`)[0].message).toMatch(/TAG .* at vars.sh:2/);
  expect(tag(`TAG=1\n${line}`)[0].message).toMatch(/TAG .* at vars.sh:2/);
});

test.each([
  ...["set -euo pipefail", "set -x", "export TAG", 'echo "TAG: $TAG; source x"', "docker build --build-arg TAG=$TAG ."],
  ...["OTHER: 9", "set OTHER=9", "# source x", "./other.sh", "cd . && ls", "cat <<EOF\nTAG=9\nTAG: 9\nEOF"],
  ...["B=$(source x; echo $C)", 'export B="$(id)"', "env TAG=9 make", "find . -name x"],
])("%j leaves TAG alone", (line) => {
  expect(tag(`TAG=1\n${line}`)).toBe("1");
});

test.each(["'", '"'])("a stray %s in two unquoted values does not hide the lines between them", (quote) => {
  const text = `A=it${quote}s on\nTAG=9\nB=p4!${quote}x`;
  expect(tag(text)).toBe("9");
  expect(read(text).get("A").message).toMatch(/vars.sh:1, but its quote is never closed/);
});

test("a variable that is set below `source`, or in a later file, is known; the others stay unknown", () => {
  expect(tag("source x\nTAG=2")).toBe("2");
  const later = withEnvFile(read("source x"), "later.env", "TAG=3");
  expect(expand("${TAG}", later)).toBe("3");
  expect(expand("${OLD}", later)[0].message).toContain("vars.sh:1");
});

test("a file replaces earlier variables, and unset removes one", () => {
  expect(read("OLD=new").get("OLD")).toBe("new");
  expect(read("unset OLD").has("OLD")).toBe(false);
});

test("a value that doubles on every line is stopped", () => {
  expect(read(`A=x\n${"A=$A$A\n".repeat(60)}`).get("A").message).toMatch(/vars.sh/);
});

test("any text comes back from sh's quoting, and any file is read to its end", () => {
  fc.assert(
    fc.property(fc.string(), (text) => read(`A='${text.replaceAll("'", "'\\''")}'`).get("A") === text),
    SEEDED,
  );
  const piece = fc.constantFrom(
    "A=",
    "export ",
    '"',
    "'",
    "\\",
    "$",
    "${",
    "}",
    "\n",
    " ",
    ";",
    "#",
    "if ",
    "x",
    "\u00a0",
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const variables = read(pieces.join(""));
      return variables.get("OLD") === "old" || variables.unreadFrom !== undefined;
    }),
    SEEDED,
  );
});
