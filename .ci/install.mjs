// Installs the development tools if one is missing or is not the lock file's version. `npm start`, `npm test`
// and the build all begin here, so each works on a fresh clone. So does `npm install -g git+URL`, for which
// npm builds the package without installing its tools.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);

const { packages } = read('package-lock.json');
const isInstalled = (name) =>
  read(`node_modules/${name}/package.json`)?.version === packages[`node_modules/${name}`].version;

if (!Object.keys({ ...packages[''].dependencies, ...packages[''].devDependencies }).every(isInstalled)) {
  console.error('Installing the development tools with `npm ci`.');
  // The npm that runs this script passes its own settings down, and these must not apply here.
  const here = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--include=dev'];
  const flags = [...here, '--ignore-scripts', '--no-audit', '--no-fund'];
  execSync(`npm ci ${flags.join(' ')}`, { stdio: ['ignore', 2, 2] });
}
