const { TestEnvironment } = require('jest-environment-node');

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
    // Each test file makes an AsyncLocalStorage. Left on, it would slow every promise in the worker's later files.
    for (const symbol of Object.getOwnPropertySymbols(this.global))
      if (symbol.description?.startsWith('kube-finalizers.chain')) this.global[symbol].disable();
    await super.teardown();
  }
};
