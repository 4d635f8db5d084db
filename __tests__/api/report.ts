// `npm run api` writes the public types of each entry point to a report in this folder, so that a change to them
// shows in review. CI adds `--check`, which fails if a report is out of date.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const ROOT = path.resolve(__dirname, '../..');
const MANIFEST = path.join(ROOT, 'package.json');
const NEW_REPORTS = path.join(ROOT, '.cache/api');
const check = process.argv.includes('--check');

function configFor(entry, types) {
  return ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: MANIFEST,
    configObject: {
      projectFolder: ROOT,
      mainEntryPointFilePath: path.join(ROOT, types),
      compiler: { tsconfigFilePath: path.join(ROOT, 'tsconfig.json') },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFileName: entry === '.' ? 'index' : path.basename(entry),
        reportFolder: __dirname,
        reportTempFolder: NEW_REPORTS,
        // A type that a signature uses is a promise too, whether or not it is exported by name.
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: 'error' } } },
    },
  });
}

for (const [entry, { types }] of Object.entries(JSON.parse(readFileSync(MANIFEST, 'utf8')).exports)) {
  if (!types) continue;
  const config = configFor(entry, types);
  const { errorCount, apiReportChanged } = Extractor.invoke(config, {
    localBuild: !check,
    messageCallback: (message) => (message.handled = message.logLevel !== 'error'),
  });
  const { fileName } = config.reportConfigs[0];
  if (errorCount > 0) process.exitCode = 1;
  if (!apiReportChanged) continue;
  if (!check) {
    console.log(`Updated ${fileName}.`);
    continue;
  }
  const reports = [__dirname, NEW_REPORTS].map((folder) => path.join(folder, fileName));
  spawnSync('git', ['--no-pager', 'diff', '--no-index', ...reports], { stdio: 'inherit' });
  console.error(
    `The public types differ from ${fileName}. If that is meant, and no released program breaks, ` +
      'run `npm run api` and commit the report.',
  );
  process.exitCode = 1;
}
