const { TestEnvironment } = require('jest-environment-node');

// client-node is ESM-only. Node loads it here, outside jest's module system, once per worker.
module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.clientNode = await import('@kubernetes/client-node');
  }
};
