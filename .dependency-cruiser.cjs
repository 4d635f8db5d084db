// ESLint's cycle rules pass over `import type`, which sends a reader round in circles just the same.
module.exports = {
  forbidden: [{ name: 'no-cycle', severity: 'error', from: {}, to: { circular: true } }],
  options: { tsPreCompilationDeps: true, includeOnly: '^lib/' },
};
