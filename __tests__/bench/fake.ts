// Whether the testing kit stays cheap as a test grows.
import { createDependents, watch } from 'kube-finalizers';
import { fakeCluster, mockFinalizers, startControlPlane } from 'kube-finalizers/testing';
import { unique, WIDGET } from '../support/admin';
import { ensureBinaries, NO_BINARIES } from '../support/binaries';
import { alternate, time } from './measure';

const [FEW, MANY] = [5_000, 50_000];
const CHILD = { ...WIDGET, kind: 'Child' };
const CHILDREN_PER_OWNER = 10;

// Random names, so that the fake has to sort them.
const draft = (resource) => ({
  ...resource,
  metadata: { namespace: 'shop', name: unique() },
  spec: { size: 1 },
});

function expectCount(found, count) {
  if (found !== count) throw new Error(`Got ${found} of ${count}.`);
}

/** So that no run pays for the garbage of the one before it, or of its own set-up. */
function timeAlone(work) {
  globalThis.gc();
  return time(work);
}

async function list(count) {
  const cluster = fakeCluster();
  for (let made = 0; made < count; made++) cluster.create(draft(WIDGET));
  const informer = watch(cluster.client, WIDGET);
  const ms = await timeAlone(() => informer.start());
  expectCount(informer.list().length, count);
  await informer.stop();
  return ms;
}

async function follow(count) {
  const cluster = fakeCluster();
  const informer = watch(cluster.client, WIDGET);
  let added = 0;
  informer.on('add', () => added++);
  await informer.start();
  await new Promise(setImmediate);
  const drafts = Array.from({ length: count }, () => draft(WIDGET));
  const ms = await timeAlone(async () => {
    for (const object of drafts) await cluster.create(object);
    await new Promise(setImmediate);
  });
  expectCount(added, count);
  await informer.stop();
  return ms;
}

function sweep(count) {
  const cluster = fakeCluster();
  const dependents = createDependents({ client: cluster.client, owner: WIDGET, kinds: [CHILD] });
  for (let made = 0; made < count; made += CHILDREN_PER_OWNER) {
    const owner = cluster.create(draft(WIDGET));
    for (let child = 0; child < CHILDREN_PER_OWNER; child++)
      cluster.create(dependents.mark(owner, draft(CHILD)));
    cluster.delete(owner);
  }
  return timeAlone(async () =>
    expectCount((await dependents.sweep({ minAgeMs: 0, maxDeletes: count })).deleted.length, count),
  );
}

function play(count) {
  const object = draft(WIDGET);
  const script = Array.from({ length: count }, () => ({ requeueAfterMs: 1 }));
  return timeAlone(async () => {
    const mock = mockFinalizers(script);
    while ((await mock.finalize(object)).requeue);
    expectCount(mock.calls.length - 1, count);
  });
}

async function growth(name, work) {
  const ms = await alternate({ few: () => work(FEW), many: () => work(MANY) }, 5);
  return [
    { name: `${name}, 50,000 / 5,000: time`, value: ms.many / ms.few, atMost: 12 },
    { name: `${name}, 50,000: ms`, value: ms.many },
  ];
}

async function startOf(start) {
  let server;
  const ms = await time(async () => (server = await start()));
  await server.stop();
  return ms;
}

export async function run() {
  if (!ensureBinaries()) throw new Error(NO_BINARIES);
  // One cold start of each, which is what a test file pays.
  const listen = await startOf(() => fakeCluster().listen());
  const plane = await startOf(startControlPlane);
  return [
    ...(await growth('list objects on the fake', list)),
    ...(await growth('watch new objects on the fake', follow)),
    ...(await growth('sweep orphans on the fake', sweep)),
    ...(await growth("play the outcomes of a mock's script", play)),
    { name: 'startControlPlane() / listen(): time to start', value: plane / listen, atLeast: 20 },
    { name: 'listen(): ms to start', value: listen },
  ];
}
