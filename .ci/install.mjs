// Installs the development tools if one is missing or is not the lock file's version. `npm start`, `npm test`
// and the build all begin here, so each works on a fresh clone. So does `npm install -g git+URL`, for which
// npm builds the package without installing its tools.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);

const { packages } = read('package-lock.json');
const isInstalled = (name) =>
  read(`node_modules/${name}/package.json`)?.version === packages[`node_modules/${name}`].version;

if (!Object.keys({ ...packages[''].dependencies, ...packages[''].devDependencies }).every(isInstalled)) {
  console.error('Installing the development tools with `npm ci`.');
  // The npm that runs this script passes its own settings down, and these must not apply here.
  const here = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--include=dev'];
  const flags = [...here, '--ignore-scripts', '--no-audit', '--no-fund'];
  // In a global install from git, the outer npm may still be unpacking client-node into this node_modules,
  // through the link that unlink-clone.mjs describes. `npm ci` then fails to empty the folder.
  for (let triesLeft = process.env.npm_config_global ? 5 : 0; ; triesLeft--) {
    try {
      execSync(`npm ci ${flags.join(' ')}`, { stdio: ['ignore', 2, 2] });
      break;
    } catch (err) {
      if (triesLeft === 0) throw err;
      await delay(5000);
    }
  }
}
