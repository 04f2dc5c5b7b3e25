import { checkObjects } from "../../src/checks/objects.ts";
import { specFromText } from "../../src/drivers/files/spec-file.ts";
import { readInput } from "../../src/manifests/input.ts";

export const SEEDED = { seed: 20261225, numRuns: Number(process.env.FUZZ_RUNS ?? 60) };

export const MINIMAL = 'slipway: 1\nname: shop\nkubernetes: "1.35"\nexisting: {context: c}\n';

export function load(text, variables = {}, file = "slipway.yaml") {
  return specFromText(file, text, { variables });
}

/** The findings with which a spec is refused. */
export function mistakes(text, variables = {}, file = "slipway.yaml") {
  try {
    load(text, variables, file);
  } catch (error) {
    if (error.findings) return error.findings;
    throw error;
  }
  return [];
}

/** The findings for manifests, given as texts by file name or as objects. */
export function findingsOf(files, facts = {}) {
  const texts = Array.isArray(files) ? { "in.json": JSON.stringify(files, null, 1) } : files;
  const inputs = Object.entries(texts).map(([file, text]) => readInput(file, text, "named"));
  const objects = inputs.flatMap((input) => input.objects);
  return [...inputs.flatMap((input) => input.findings), ...checkObjects({ objects, complete: false, ...facts })];
}

export function severitiesAndRules(findings) {
  return findings.map(({ severity, rule }) => `${severity} ${rule}`);
}
