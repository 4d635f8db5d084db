const { TestEnvironment } = require('jest-environment-node');

/** These tests look for file names in a stack, and a bundle has only one. */
const NEEDS_FILES = /shows where .* has a bug/;

/** Ends a mutant's run as soon as its fate is clear. */
module.exports = class extends TestEnvironment {
  failed = false;

  handleTestEvent({ name, test }) {
    const stryker = this.global.__stryker__;
    // Stryker calls it an endless loop once a mutant is reached 100 times as often as in all tests together.
    // That takes many seconds, so here the limit is a twentieth of that, but for each test.
    if (name === 'run_start' && stryker.hitLimit) stryker.hitLimit = stryker.hitLimit / 20 + 1000;
    if (name === 'test_done') {
      this.failed ||= test.errors.length > 0 || stryker.hitCount > stryker.hitLimit;
      if (!this.failed && stryker.hitLimit) stryker.hitCount = 0;
    }
    // One failure is enough. Jest's own `bail` would end Stryker's process.
    if (name === 'test_start' && (this.failed || NEEDS_FILES.test(test.name))) test.mode = 'skip';
  }
};
