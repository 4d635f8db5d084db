// Prints what an entry point exports to `import` and to `require`, and which packages it loads.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const entry = process.argv[2];
const required = require(entry);
const imported = await import(entry);
const packages = Object.keys(require.cache).map((file) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(file)[1]);

console.log(
  JSON.stringify({
    required: Object.keys(required).sort(),
    // The very same values, or `instanceof` would depend on how the package was loaded.
    imported: Object.keys(imported).filter(
      (name) => required[name] && imported[name] === required[name] && name !== '__esModule',
    ),
    packages: [...new Set(packages)].sort(),
  }),
);
