import { beforeAll } from "vitest";

const testsOf = (task) => (task.type === "suite" ? task.tasks.flatMap(testsOf) : [task]);

/**
 * Declares that each test in this file builds on the tests before it. Call it once, at the top level.
 * Selecting a test (`-t`, `file:line`) then selects the earlier ones too, each with its own hooks, timeout and result.
 * Vitest lists those that pass as skipped, with their duration, since it fixes that label before any hook runs.
 */
export function sequence() {
  // biome-ignore lint/correctness/noEmptyPattern: Vitest requires a pattern for the fixtures argument.
  beforeAll(({}, file) => {
    const tests = testsOf(file);
    const last = tests.findLast(({ mode }) => mode === "run");
    for (const earlier of tests.slice(0, tests.indexOf(last))) {
      // Tests that run concurrently cannot depend on one another.
      if (earlier.concurrent && last.concurrent) continue;
      for (let task = earlier; task; task = task.suite) task.mode = "run";
    }
  });
}
