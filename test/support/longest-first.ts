import { basename } from "node:path";
import { BaseSequencer } from "vitest/node";

/** The files that take longest, and then the projects, in the order in which they start. */
const ORDER = ["eks-lifecycle", "aks-lifecycle", "data-retention", "slow", "sandbox", "programs", "unit"];

function rank({ moduleId, project }) {
  const names = [basename(moduleId, ".test.ts"), project.name];
  return ORDER.findIndex((name) => names.includes(name));
}

/** Starts long files first, so that a run does not end with one worker busy and the others idle. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
