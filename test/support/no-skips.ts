/** A reporter that fails a run in which a test was skipped, however it was. Runs filtered with `-t` are exempt. */
export class NoSkipsReporter {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTestRunEnd(modules) {
    if (this.vitest.config.testNamePattern) return;
    for (const { children, relativeModuleId } of modules) {
      for (const test of children.allTests("skipped")) {
        const { note } = test.result();
        this.vitest.logger.error(`Skipped in CI: ${relativeModuleId} > ${test.fullName}${note ? ` (${note})` : ""}`);
        process.exitCode = 1;
      }
    }
  }
}
