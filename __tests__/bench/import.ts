// What importing the built package costs a fresh process, against importing client-node.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { alternate } from './measure';

const ROUNDS = 15;

async function msFor(type, statement) {
  const script = `const start = performance.now(); ${statement}; console.log(performance.now() - start);`;
  const options = { cwd: path.resolve(__dirname, '../..') };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [`--input-type=${type}`, '-e', script],
    options,
  );
  return Number(stdout);
}

export async function run() {
  const ms = await alternate(
    {
      imported: () => msFor('module', "await import('kube-finalizers')"),
      required: () => msFor('commonjs', "require('kube-finalizers')"),
      clientNode: () => msFor('module', "await import('@kubernetes/client-node')"),
    },
    ROUNDS,
  );
  return [
    { name: 'importing client-node, ms', value: Math.round(ms.clientNode) },
    { name: 'importing this package, ms', value: Math.round(ms.imported) },
    { name: '  against client-node', value: ms.imported / ms.clientNode, atMost: 0.1 },
    { name: 'requiring this package, ms', value: Math.round(ms.required) },
    { name: '  against client-node', value: ms.required / ms.clientNode, atMost: 0.1 },
  ];
}
