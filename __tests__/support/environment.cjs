const { AsyncLocalStorage } = require('node:async_hooks');
const { TestEnvironment } = require('jest-environment-node');

// Test files make AsyncLocalStorages. Left on, each would slow every promise in the worker's later files.
const storages = new Set();
const { run } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.run = function (...args) {
  storages.add(this);
  return run.apply(this, args);
};

module.exports = class extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    this.needsClientNode = config.projectConfig.testEnvironmentOptions.clientNode;
  }

  async setup() {
    await super.setup();
    // client-node is ESM-only. Node loads it here, outside jest's module system, once per worker.
    if (this.needsClientNode) this.global.clientNode = await import('@kubernetes/client-node');
  }

  async teardown() {
    for (const storage of storages) storage.disable();
    storages.clear();
    await super.teardown();
  }
};
