const { TestEnvironment } = require('jest-environment-node');

/** One failure kills a mutant, so the rest are skipped. Jest's own `bail` would end Stryker's process. */
module.exports = class extends TestEnvironment {
  failed = false;

  handleTestEvent({ name, test }) {
    if (name === 'test_done' && test.errors.length > 0) this.failed = true;
    if (name === 'test_start' && this.failed) test.mode = 'skip';
  }
};
