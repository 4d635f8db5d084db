import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { findBinary } from '../../lib/testing/binaries';

const MAIN = path.resolve(__dirname, '../../dist/cli/main.js');

/** Gives `work` the built command and kubectl, on a kubeconfig's path or text. Each resolves to its output. */
export async function withCommands({ kubeconfigPath, config }, work) {
  // kubectl keeps its discovery cache here. The first, uncounted round warms it.
  const HOME = mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-bench-'));
  const KUBECONFIG = kubeconfigPath ?? path.join(HOME, 'config');
  if (config) writeFileSync(KUBECONFIG, config);
  async function output(file, args, input?) {
    const running = promisify(execFile)(file, args, { env: { HOME, KUBECONFIG }, maxBuffer: 2 ** 28 });
    running.child.stdin.end(input);
    return (await running).stdout;
  }
  try {
    return await work({
      ours: (args) => output(process.execPath, [MAIN, ...args]),
      kubectl: (args, input?) => output(findBinary('kubectl'), args, input),
    });
  } finally {
    rmSync(HOME, { recursive: true });
  }
}
