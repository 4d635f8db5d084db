// The order in which a mutant meets its tests. Neighbouring mutants tend to fail the same tests, so the tests
// that failed most recently go first, and then the quickest.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');

/** It lies in Stryker's sandbox, and so outlives a process that is replaced after a time-out. */
const FILE = 'test-history.json';

/** For each test: when it last failed, and how long it takes with no mutant. */
const history = existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {};

const nameOf = ({ parent, name }) => (parent.parent ? `${nameOf(parent)} ${name}` : name);
const testsOf = (block) => block.children?.flatMap(testsOf) ?? [block];
const recordOf = (test) => (history[nameOf(test)] ??= { failedAt: 0 });

module.exports = {
  nameOf,

  /** The block's tests as one list. Each keeps its `beforeEach` and `afterEach`, but `beforeAll` is lost. */
  inOrder(block) {
    return testsOf(block)
      .map((test) => ({ test, ms: 0, ...recordOf(test) }))
      .sort((a, b) => b.failedAt - a.failedAt || a.ms - b.ms)
      .map(({ test }) => test);
  },

  note(test, ms, failed) {
    const record = recordOf(test);
    record.ms ??= ms;
    if (failed) record.failedAt = Date.now();
  },

  save: () => writeFileSync(FILE, JSON.stringify(history)),
};
