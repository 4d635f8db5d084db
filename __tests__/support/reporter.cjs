const path = require('node:path');

// Says what was skipped and why, ends the run with one plain line, and makes a skipped test a failure where NO_SKIPS is set.
module.exports = class {
  onRunComplete(_contexts, results) {
    const skipped = results.numPendingTests + results.numTodoTests;
    const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
    if (skipped > 0 && process.env.WHY_SKIPPED) {
      const files = results.testResults.filter((file) => file.numPendingTests > 0);
      console.error('\nSKIPPED: the tests on a real Kubernetes API server, in these files:');
      for (const file of files)
        console.error(`  ${path.relative('.', file.testFilePath)} (${file.numPendingTests})`);
      console.error(`${process.env.WHY_SKIPPED}\n`);
    }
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
