import { execFile } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';

/** Resolves to `{ code, stdout, stderr }`, whatever the exit code. `env` is added to this process's. */
export function attempt(program, args, { cwd, env } = {}) {
  // Never the developer's own kubeconfig, which may name a real cluster.
  const all = { ...process.env, NODE_PATH: '', KUBECONFIG: os.devNull, ...env };
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env: all }, (err, stdout, stderr) =>
      resolve({ code: err ? (err.code ?? err.signal) : 0, stdout, stderr }),
    );
  });
}

/** Resolves to the standard output, and rejects with all of the output if the program fails. */
export async function run(program, args, options?) {
  const { code, stdout, stderr } = await attempt(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** One of the repository's development tools. */
export const tool = (name) => path.resolve(__dirname, '../../node_modules/.bin', name);
