import { FAMILIES } from "../../src/checks/rules/index.ts";

const INTRODUCTION = `<!-- Generated from src/checks/rules/ by \`npm run generate\`. -->

# Rules

An error fails \`slipway check\` and stops \`up\` before anything is changed. A warning fails only \`check --strict\`.
Where the input cannot tell for certain, an error is reported as a warning, or not at all.

\`--allow RULE\` suppresses a rule for one run. \`checks.allow\` in the spec suppresses it permanently, except for the
\`*-replaced\` and \`data-loss\` rules. \`slipway explain RULE\` prints a section of this page, and [check.md](check.md) says what can be checked.`;

export function rulesPage(): string {
  const families = Object.entries(FAMILIES).flatMap(([family, rules]) => [
    `## ${family}`,
    ...Object.entries(rules).map(
      ([name, { severity, mistake, consequence, fix }]) =>
        `### ${name}\n\n${severity === "error" ? "Error" : "Warning"}. ${mistake} ${consequence}\n\nFix: ${fix}`,
    ),
  ]);
  return `${[INTRODUCTION, ...families].join("\n\n")}\n`;
}
