// `stuck -A` against what people do without it: `kubectl api-resources`, then `kubectl get -A` for each kind.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { findBinary } from '../../lib/testing/binaries';
import { WIDGET } from '../support/admin';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const OBJECTS = 5000;
const MAIN = path.resolve(__dirname, '../../dist/cli/main.js');
const data = { setting: 'x'.repeat(1000) };
const SHAPES = [
  { apiVersion: 'v1', kind: 'ConfigMap', data },
  { apiVersion: 'v1', kind: 'Secret', stringData: data },
  { ...WIDGET, spec: data },
];

/** Objects of about 1 KB in ten namespaces. Resolves to the uids of the 1 in 50 that are stuck. */
async function populate(admin) {
  const namespaces = await Promise.all(Array.from({ length: 10 }, () => admin.namespace()));
  const uids = await inParallel(Array.from({ length: OBJECTS }), 16, async (_, index) => {
    const finalizers = index % 50 === 0 ? ['bench.example.com/held'] : undefined;
    const namespace = namespaces[Math.floor((index * namespaces.length) / OBJECTS)];
    const object = await admin.create({
      ...SHAPES[index % 3],
      metadata: { name: `o-${index}`, namespace, finalizers },
    });
    if (!finalizers) return [];
    await admin.delete(object);
    return object.metadata.uid;
  });
  return uids.flat().sort();
}

export async function run({ admin, kubeconfigPath }) {
  const expected = await populate(admin);
  // kubectl keeps its discovery cache here. The first, uncounted round warms it.
  const home = mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-bench-'));
  const options = { env: { HOME: home, KUBECONFIG: kubeconfigPath }, maxBuffer: 2 ** 28 };
  const output = async (file, ...args) => (await promisify(execFile)(file, args, options)).stdout;
  const kubectl = (...args) => output(findBinary('kubectl'), ...args);

  const types = async () =>
    (await kubectl('api-resources', '--verbs=list,delete', '-o', 'name')).trim().split('\n');
  const get = async (type) => {
    const filter = 'jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.uid}';
    return (await kubectl('get', type, '-A', '-o', filter)).split(' ').filter(Boolean);
  };
  const timed = (find) => () => time(async () => assert.deepEqual((await find()).sort(), expected));

  try {
    const ms = await alternate(
      {
        stuck: timed(async () => {
          const { items, errors } = JSON.parse(
            await output(process.execPath, MAIN, 'stuck', '-A', '-o', 'json'),
          );
          assert.deepEqual(errors, []);
          return items.map(({ uid }) => uid);
        }),
        perKind: timed(async () => (await inParallel(await types(), 1, get)).flat()),
        oneGet: timed(async () => get((await types()).join(','))),
      },
      3,
    );
    return [
      { name: `stuck -A on ${OBJECTS} objects, ms`, value: Math.round(ms.stuck) },
      { name: 'kubectl api-resources, then kubectl get per kind, ms', value: Math.round(ms.perKind) },
      { name: 'times faster than kubectl get per kind', value: ms.perKind / ms.stuck, atLeast: 5 },
      { name: 'times faster than one kubectl get that names every kind', value: ms.oneGet / ms.stuck },
    ];
  } finally {
    rmSync(home, { recursive: true });
  }
}
