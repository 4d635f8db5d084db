// Ends the run with one plain line, and makes a skipped test a failure where NO_SKIPS is set.
module.exports = class {
  onRunComplete(_contexts, results) {
    const skipped = results.numPendingTests + results.numTodoTests;
    const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
    console.error(`${results.numPassedTests} passed, ${failed} failed, ${skipped} skipped`);
    if (skipped > 0 && process.env.NO_SKIPS) {
      console.error('NO_SKIPS is set, so a skipped test fails the run.');
      this.error = new Error('tests were skipped');
    }
  }

  getLastError() {
    return this.error;
  }
};
