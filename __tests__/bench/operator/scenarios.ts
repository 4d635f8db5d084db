// The work that each contender is given. Each scenario starts a fresh process, and resolves to its figures.
import { EventEmitter, once } from 'node:events';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { unique } from '../../support/admin';
import { until } from '../../support/until';
import { inParallel, time } from '../measure';
import { SCHEMA, specFor, statusFor } from './workload';

const BAR = { apiVersion: 'bars.example.com/v1', kind: 'Bar' };
const WORKLOAD = { apiVersion: 'bars.example.com/v1', kind: 'Workload' };
const KEY = 'bench.example.com/key';
const COUNT = 500;
/** V8 has compiled the hot code after some 2,000 objects. */
const WARM_UP_COUNT = 1500;
const WIDTH = 16;
const CONTENDED_MS = 4000;

/** Each gives the spec for an object of this name. */
export const SMALL = () => ({});
export const LARGE = specFor;

export const installKinds = (admin) =>
  Promise.all([
    admin.installCrd(BAR, { schema: SCHEMA }),
    admin.installCrd(WORKLOAD, { schema: SCHEMA, status: false }),
  ]);

const perSecond = (count, ms) => (count * 1000) / ms;
function manifest(resource, finalizers?, size = SMALL) {
  const name = unique();
  return { ...resource, metadata: { namespace: 'default', name, finalizers }, spec: size(name) };
}
const create = (admin, count, make) =>
  inParallel(Array.from({ length: count }), WIDTH, async () => {
    const object = make();
    await admin.create(object);
    return { ...object, spec: undefined, status: undefined };
  });
const deleteAll = (admin, objects) => inParallel(objects, WIDTH, (object) => admin.delete(object));

/** Watches the Bars from now on. `keyed` and `gone` resolve when that is true of `count` of them. */
async function follow(admin, count = COUNT) {
  const path = await admin.pathOf(BAR);
  let { resourceVersion } = (await admin.request('GET', `${path}?limit=1`)).body.metadata;
  const events = new EventEmitter();
  let request;
  let closed = false;
  async function open() {
    request = https.get(`${admin.server}${path}?watch=1&resourceVersion=${resourceVersion}`, {
      ca: admin.ca,
      headers: { authorization: `Bearer ${admin.token}` },
    });
    const [reply] = await once(request, 'response');
    // Closing the watch is an error to its reader.
    const lines = createInterface(reply).on('error', () => undefined);
    lines.on('line', (line) => {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR') throw new Error(`The benchmark's own watch failed: ${object.message}`);
      resourceVersion = object.metadata.resourceVersion;
      events.emit('event', type, object);
    });
    // The server ends a watch whose reader falls behind.
    reply.on('end', () => closed || open().catch(() => undefined));
  }
  await open();
  const all = (counts) =>
    new Promise((resolve) => {
      const names = new Set();
      events.on('event', (type, object) => {
        if (counts(type, object) && names.add(object.metadata.name).size === count) resolve();
      });
    });
  return {
    keyed: all((_, { metadata }) => metadata.finalizers?.includes(KEY)),
    gone: all((type) => type === 'DELETED'),
    close() {
      closed = true;
      request.destroy();
    },
  };
}

/** Objects are created, 16 at a time. When each has its key, they are deleted likewise. */
async function lifecycles(admin, cpuMs, size, count = COUNT) {
  const { keyed, gone, close } = await follow(admin, count);
  try {
    const startCpu = cpuMs();
    const creating = create(admin, count, () => manifest(BAR, undefined, size));
    const adding = perSecond(count, await time(() => Promise.all([creating, keyed])));
    const objects = await creating;
    const releasing = perSecond(count, await time(() => Promise.all([deleteAll(admin, objects), gone])));
    return { adding, releasing, cpu: cpuMs() - startCpu };
  } finally {
    close();
  }
}

/** It serves 500 objects from the moment that it has started, and 500 more once it is warm. */
export async function live(admin, start, size) {
  // Something for its first reconcile.
  const first = await admin.create(manifest(BAR));
  return start(BAR, async ({ cpuMs, firstMs }) => {
    await until(async () => (await admin.keys(first)).includes(KEY));
    await admin.delete(first);
    await until(async () => !(await admin.get(first)));
    const cold = await lifecycles(admin, cpuMs, size);
    await lifecycles(admin, cpuMs, SMALL, WARM_UP_COUNT);
    return { firstMs, cold, warm: await lifecycles(admin, cpuMs, size) };
  });
}

/** It finds 500 large objects that are already terminating. The time counts from the start of its process. */
export async function backlog(admin, start) {
  await deleteAll(admin, await create(admin, COUNT, () => manifest(BAR, [KEY], LARGE)));
  const { gone, close } = await follow(admin);
  const measure = async ({ firstMs }) => ({ backlog: perSecond(COUNT, firstMs + (await time(() => gone))) });
  return start(BAR, measure).finally(close);
}

/**
 * 16 objects at a time are deleted, while a writer for each patches its status without a pause until it is
 * gone. A contender may never win such a race, so this counts the releases within a fixed time.
 */
export async function contended(admin, start) {
  const objects = await create(admin, COUNT, () => manifest(BAR, [KEY]));
  const { gone, close } = await follow(admin);
  const written = (object, beat) =>
    admin.patch(object, { status: { beat } }, '/status').catch((err) => {
      if (err.status !== 404) throw err;
    });
  return start(BAR, async () => {
    const end = performance.now() + CONTENDED_MS;
    const untouched = new Set(objects);
    let released = 0;
    const ms = await time(() =>
      inParallel(objects, WIDTH, async (object) => {
        if (performance.now() > end) return;
        untouched.delete(object);
        const writing = async () => {
          for (let beat = 0; performance.now() < end; beat++) {
            if (!(await written(object, beat))) return released++;
          }
        };
        await Promise.all([writing(), admin.delete(object)]);
      }),
    );
    await Promise.all([deleteAll(admin, [...untouched]), gone]);
    return { contended: perSecond(released, ms) };
  }).finally(close);
}

export function createWorkloads(admin) {
  return create(admin, 5000, () => {
    const object = manifest(WORKLOAD, [KEY], LARGE);
    return { ...object, status: statusFor(object.metadata.name) };
  });
}

/** Its memory, a second after it has caught up with the objects of `createWorkloads`. */
export function memory(admin, start) {
  return start(WORKLOAD, async ({ megabytes }) => {
    // The watch brings this one after the whole list.
    const last = await admin.create(manifest(WORKLOAD));
    await until(async () => (await admin.keys(last)).includes(KEY));
    await delay(1000);
    return { resident: megabytes('VmRSS'), peak: megabytes('VmHWM') };
  });
}
