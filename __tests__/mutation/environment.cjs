const { TestEnvironment } = require('jest-environment-node');
const order = require('./order.cjs');

const LEFT_OUT = [
  // These tests look for file names in a stack, and a bundle has only one.
  /shows where .* has a bug/,
  // These wait in real time, which every mutant that survives would have to do too.
  /removes keys while an annotation and an Event hang/,
  /removes a key, and polls another, while a slow one still runs/,
  /runs a handler at the pace of the backoff although/,
];

/** Ends a mutant's run as soon as its fate is clear. */
module.exports = class extends TestEnvironment {
  failed = false;
  startedAt = 0;

  handleTestEvent({ name, test }, state) {
    if (name === 'run_start') this.prepare(state);
    if (name === 'test_start') this.startedAt = performance.now();
    // One failure is enough. Jest's own `bail` would end Stryker's process.
    if (name === 'test_start' && this.failed) test.mode = 'skip';
    if (name === 'test_done') this.judge(test);
    if (name === 'run_finish') order.save();
  }

  prepare(state) {
    const { rootDescribeBlock: root, testNamePattern } = state;
    const stryker = this.global.__stryker__;
    // Stryker calls it an endless loop once a mutant is reached 100 times as often as in all tests together.
    // That takes many seconds, so here the limit is a twentieth of that, but for each test.
    if (stryker.hitLimit) stryker.hitLimit = stryker.hitLimit / 20 + 1000;
    // A test's line in the bundle moves with every edit, and the next run would take the test for a new one.
    state.includeTestLocationInResult = false;
    root.children = order
      .inOrder(root)
      .filter(({ name }) => !LEFT_OUT.some((pattern) => pattern.test(name)))
      .filter((test) => testNamePattern?.test(order.nameOf(test)) ?? true);
  }

  judge(test) {
    const stryker = this.global.__stryker__;
    this.failed = test.errors.length > 0 || stryker.hitCount > stryker.hitLimit;
    if (!this.failed && stryker.hitLimit) stryker.hitCount = 0;
    order.note(test, performance.now() - this.startedAt, this.failed);
  }
};
