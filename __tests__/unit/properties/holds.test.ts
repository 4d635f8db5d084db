// Replicas share a fake cluster. The scenario decides when each request is served and when its reply arrives,
// which replies are lost, and when a replica dies.
import { setImmediate as settle } from 'node:timers/promises';
import fc from 'fast-check';
import { createHolds } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { Fault } from '../../../lib/base/fault';
import { apiOf, createClient } from '../../../lib/cluster/client';
import { expectReached, runs } from './settings';

const OWNER = { apiVersion: 'db.example.com/v1', kind: 'Database' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KEY = 'db.example.com/in-use';
const NAMES = ['a', 'b', 'c'];
const REPLICAS = 3;
/** Fewer than a request is tried, so that losses alone fail no call. */
const MAX_LOST = 3;
const EXPECTED = ['CONFLICT', 'NEEDED_MISSING', 'NEEDED_TERMINATING', 'OWNER_TERMINATING'];

const step = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const [replica, owner] = [fc.nat(REPLICAS - 1), fc.constantFrom(0, 0, 1)];
const steps = fc.array(
  fc.oneof(
    step(30, 'advance', { replica, hops: fc.integer({ min: 1, max: 12 }) }),
    step(10, 'hold', { replica, owner, age: fc.constantFrom(0, 0, 0, 1, 2, 5) }),
    step(10, 'move', { replica, owner, names: fc.subarray(NAMES) }),
    step(2, 'cleanUp', { replica, owner }),
    step(2, 'lose', { replica }),
    step(2, 'crash', { replica }),
    step(1, 'sweep', { replica }),
    step(1, 'deleteSecret', { name: fc.constantFrom(...NAMES) }),
    step(1, 'force', { owner: fc.constant(1) }),
  ),
  { minLength: 20, maxLength: 70, size: 'max' },
);

function simulation(lastKey, reached) {
  const cluster = fakeCluster();
  const { transport } = apiOf(cluster.client);
  const secretAt = (name) => ({ ...SECRET, metadata: { namespace: 'shop', name } });
  for (const name of NAMES) cluster.create(secretAt(name));
  const owners = ['x', 'y'].map((name) => {
    const metadata = { namespace: 'shop', name, finalizers: ['db.example.com/credentials'] };
    const object = cluster.create({ ...OWNER, metadata, spec: { names: ['a'] } });
    // `promised` is what a resolved hold asked for. It lasts until a later spec is held, or cleanup starts.
    return { object, copies: [object], newestAsked: 0, promised: [], calls: new Set(), ending: false };
  });
  const replicas = Array.from({ length: REPLICAS }, boot);
  const surprises = [];
  let lost = 0;
  let needsSweep = false;

  function boot() {
    const self = { waiting: [], losing: false, sweeps: new Set() };
    const turn = () => new Promise((resolve) => self.waiting.push(resolve));
    const send = async (request) => {
      await turn();
      const reply = await transport.send(request);
      await turn();
      if (!self.losing || request.verb === 'get') return reply;
      self.losing = false;
      reached.add('lost reply');
      throw new Fault('UNREACHABLE', 'The reply was lost.');
    };
    const client = createClient(Object.create(transport, { send: { value: send } }));
    return Object.assign(self, {
      holds: createHolds({ client, owner: OWNER, kinds: [SECRET], key: KEY, lastKey }),
    });
  }

  function track(state, call, promise, then) {
    for (const other of state.calls) other.overlapped = call.overlapped = true;
    state.calls.add(call);
    for (const { sweeps } of replicas) for (const sweep of sweeps) sweep.overtaken = true;
    promise
      .then(then, (err) => (EXPECTED.includes(err.code) ? reached.add(err.code) : surprises.push(err)))
      .finally(() => state.calls.delete(call));
  }

  function vanish({ object }) {
    cluster.delete(object);
    const now = cluster.get(object);
    if (now) cluster.update({ ...now, metadata: { ...now.metadata, finalizers: [] } });
  }

  const actions = {
    async advance({ replica, hops }) {
      for (let hop = 0; hop < hops && replicas[replica].waiting.length > 0; hop++) {
        // From either end, so that one replica's requests overtake each other too.
        replicas[replica].waiting[hops % 2 ? 'shift' : 'pop']()();
        await check();
      }
    },
    hold({ replica, owner, age = 0 }) {
      const state = owners[owner];
      const copy = state.copies.at(-1 - Math.min(age, state.copies.length - 1));
      const { generation } = copy.metadata;
      if (generation > state.newestAsked) {
        state.newestAsked = generation;
        state.promised = state.promised.filter((name) => copy.spec.names.includes(name));
      }
      const needs = copy.spec.names.map((name) => ({ ...SECRET, name }));
      track(state, { replica, holding: true }, replicas[replica].holds.hold(copy, needs), () => {
        if (generation === state.newestAsked && !state.ending) state.promised = copy.spec.names;
      });
    },
    move({ replica, owner, names }) {
      const state = owners[owner];
      if (state.ending) return;
      state.copies.push(cluster.update({ ...cluster.get(state.object), spec: { names } }));
      actions.hold({ replica, owner });
    },
    cleanUp({ replica, owner }) {
      const state = Object.assign(owners[owner], { ending: true, promised: [] });
      cluster.delete(state.object);
      const copy = cluster.get(state.object);
      if (copy) track(state, { replica }, replicas[replica].holds.finalize(copy), () => vanish(state));
    },
    lose({ replica }) {
      if (lost++ < MAX_LOST) replicas[replica].losing = true;
    },
    crash({ replica }) {
      for (const call of owners.flatMap(({ calls }) => [...calls])) {
        if (call.replica !== replica) continue;
        reached.add(call.holding ? 'crash in hold' : 'crash in finalize');
        // The one leak that is left to a sweep: a claim that was overtaken, whose writer died before it could undo.
        needsSweep ||= Boolean(call.holding && call.overlapped);
        for (const { calls } of owners) calls.delete(call);
      }
      needsSweep ||= [...replicas[replica].sweeps].some(({ overtaken }) => overtaken);
      replicas[replica] = boot();
    },
    sweep({ replica }) {
      const { holds, sweeps } = replicas[replica];
      const sweep = { overtaken: owners.some(({ calls }) => calls.size > 0) };
      sweeps.add(sweep);
      holds.sweep().then(({ errors }) => (sweeps.delete(sweep), surprises.push(...errors)));
    },
    deleteSecret: ({ name }) => cluster.delete(secretAt(name)),
    force({ owner }) {
      vanish(Object.assign(owners[owner], { ending: true, promised: [] }));
      needsSweep = true;
    },
  };

  async function check() {
    await settle();
    for (const state of owners) {
      const now = cluster.get(state.object);
      if (now && now.metadata.resourceVersion !== state.copies.at(-1).metadata.resourceVersion)
        state.copies.push(now);
      for (const name of state.promised) {
        const { finalizers, deletionTimestamp } = cluster.get(secretAt(name))?.metadata ?? {};
        if (!finalizers?.includes(KEY))
          throw new Error(`${state.object.metadata.name} lost its hold on ${name}.`);
        if (deletionTimestamp) reached.add('outlives its deletion');
      }
    }
    if (surprises.length > 0) throw surprises[0];
  }

  async function quiesce() {
    await check();
    while (replicas.some(({ waiting }) => waiting.length > 0)) {
      for (const replica of replicas.keys()) await actions.advance({ replica, hops: 99 });
    }
  }

  const heldNames = () =>
    cluster
      .list(SECRET)
      .flatMap(({ metadata }) => (metadata.finalizers || metadata.annotations ? metadata.name : []));

  return async (script) => {
    for (const action of script) {
      await actions[action.type](action);
      await check();
    }
    await quiesce();

    // One more reconcile of each live owner leaves exactly what the specs name.
    const live = owners.filter(({ ending }) => !ending);
    for (const [owner, { ending }] of owners.entries())
      actions[ending ? 'cleanUp' : 'hold']({ replica: 0, owner });
    await quiesce();
    if (!needsSweep && script.every(({ type }) => type !== 'deleteSecret')) {
      const wanted = live.flatMap(({ copies }) => copies.at(-1).spec.names);
      expect(heldNames()).toEqual(NAMES.filter((name) => wanted.includes(name)));
      reached.add('exact');
    }

    for (const owner of owners.keys()) actions.cleanUp({ replica: 1, owner });
    await quiesce();
    if (needsSweep) {
      if (heldNames().length > 0) reached.add('freed by a sweep');
      actions.sweep({ replica: 2 });
      await quiesce();
    }
    expect([cluster.list(OWNER), heldNames()]).toEqual([[], []]);
  };
}

it('keeps what each owner needs, and nothing once the owners are gone', async () => {
  const reached = new Set();
  await fc.assert(
    fc.asyncProperty(fc.constantFrom('patch', 'update'), steps, (lastKey, script) =>
      simulation(lastKey, reached)(script),
    ),
    runs(500),
  );
  expectReached(reached, [
    ...EXPECTED,
    'lost reply',
    'crash in hold',
    'crash in finalize',
    'outlives its deletion',
    'exact',
    'freed by a sweep',
  ]);
});
