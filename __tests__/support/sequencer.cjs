const { default: Sequencer } = require('@jest/test-sequencer');

const LONGEST =
  /\/(chaos|example-operator|incidents|election|lifecycle|hostile|large|installing|versions)\.test\.ts$/;

// On a fresh clone jest knows no times, and would start the longest files last, with the other workers idle.
module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => LONGEST.test(b.path) - LONGEST.test(a.path));
  }
};
