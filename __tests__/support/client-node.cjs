// Stands for '@kubernetes/client-node' in tests: see environment.cjs.
module.exports = { ...globalThis.clientNode };
