import fc from "fast-check";
import { expect, test } from "vitest";
import { globMatches } from "../../../src/collections/glob.ts";
import { decide } from "../../../src/sandbox/aws/policy.ts";

const ask = (statements, context = {}, action = "ec2:CreateTags", resource = "arn:aws:ec2:r:1:instance/i-1") =>
  decide([{ Statement: statements }], { action, resource, context });
const allow = (more = {}) => ({ Effect: "Allow", Action: "ec2:*", Resource: "*", ...more });

test("a Deny wins over an Allow, and nothing is allowed by default", () => {
  expect(ask(allow())).toBe("allowed");
  expect(ask([allow(), allow({ Effect: "Deny", Action: "EC2:create*" })])).toBe("denied");
  expect(ask(allow({ Action: "iam:*" }))).toBe("not allowed");
  expect(ask(allow({ Resource: "arn:aws:ec2:*:*:volume/*" }))).toBe("not allowed");
  expect(ask({ Effect: "Allow", NotAction: "ec2:Create*", Resource: "*" })).toBe("not allowed");
  expect(ask({ Effect: "Allow", Action: "*", NotResource: "*volume*" })).toBe("allowed");
});

test.each([
  ["Null", "false", "x", true],
  ["Null", "false", undefined, false],
  ["Null", true, undefined, true],
  ["StringEquals", ["a", "b"], "b", true],
  ["StringEquals", "a", "A", false],
  ["StringEquals", "a", undefined, false],
  ["StringEqualsIfExists", "a", undefined, true],
  ["StringEqualsIfExists", "a", "b", false],
  ["StringNotEquals", ["a", "b"], "b", false],
  ["StringNotEquals", "a", undefined, true],
  ["StringLike", "*", undefined, false],
  ["ForAllValues:StringEquals", ["a", "b"], ["a", "c"], false],
  ["ForAllValues:StringEquals", ["a"], undefined, true],
  ["ForAnyValue:StringEquals", ["a"], ["c", "a"], true],
  ["DateLessThan", "2030-01-01", "2020-01-01", false],
])("%s %j against %j holds: %s", (operator, wanted, given, holds) => {
  const statement = allow({ Condition: { [operator]: { "aws:requesttag/k": wanted } } });
  expect(ask(statement, { "aws:RequestTag/k": given })).toBe(holds ? "allowed" : "not allowed");
});

test("a trust policy names who may ask", () => {
  const trust = [
    { Statement: { Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "eks.amazonaws.com" } } },
  ];
  const by = (principal) => decide(trust, { action: "sts:AssumeRole", resource: "r", context: {}, principal });
  expect(by({ Service: ["eks.amazonaws.com"] })).toBe("allowed");
  expect(by({ Service: ["ec2.amazonaws.com"] })).toBe("not allowed");
  expect(by({ AWS: ["eks.amazonaws.com"] })).toBe("not allowed");
});

test("globs agree with regular expressions", () => {
  const word = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  const agrees = fc.property(word("ab*?"), word("ab"), (pattern, text) => {
    const expression = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`);
    expect(globMatches(pattern, text)).toBe(expression.test(text));
  });
  fc.assert(agrees, { seed: 1, numRuns: 1000 });
});
