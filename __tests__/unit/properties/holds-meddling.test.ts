// Honest owners hold the Secrets of the namespace `shop`. A tenant writes what it likes in its own namespace, and
// a restoring tool wipes, copies and puts back the records in every other. The judge reads the annotations itself.
import fc from 'fast-check';
import { createHolds } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { apiOf, createClient } from '../../../lib/cluster/client';
import { expectReached, runs } from './settings';

const OWNER = { apiVersion: 'db.example.com/v1', kind: 'Database' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KEY = 'db.example.com/in-use';
const [HOLDERS, NEEDS] = [`holders.${KEY}`, `needs.${KEY}`];
const NAMESPACES = ['shop', 'ops', 'tenant'];
const SECRETS = ['a', 'b'];
const OWNERS = { x: 'shop', y: 'shop', far: 'ops' };

const step = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const [owner, secret] = [fc.constantFrom(...Object.keys(OWNERS)), fc.constantFrom(...SECRETS)];
const revision = fc.constantFrom(1, 2, 1e14, 999999999999999);
// How many requests pass first, so that meddling also falls in the middle of a call.
const delay = fc.constantFrom(0, 0, 0, 1, 2, 3, 4, 6);
const age = fc.nat(5);
const entry = fc.constantFrom(
  ...SECRETS.map((name) => ({ ...SECRET, namespace: 'shop', name })),
  { ...SECRET, namespace: 'tenant', name: 't' },
  { ...SECRET, namespace: 'kube-system', name: 'a' },
  { ...SECRET, namespace: 'tenant', name: '..' },
  { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'tenant', name: 'a' },
);
const address = fc.constantFrom('', ' tenant/m', ' shop/nobody', ' kube-system/x', ' shop/x', ' %');

const HONEST = [
  step(12, 'hold', { owner, names: fc.subarray(SECRETS) }),
  step(3, 'cleanUp', { names: fc.subarray(Object.keys(OWNERS), { minLength: 1, maxLength: 2 }) }),
  step(4, 'sweep'),
  step(4, 'restart'),
  step(1, 'deleteSecret', { secret }),
];
const TENANT = [
  step(4, 'forgeClaim', { owner, revision, address, delay }),
  step(4, 'forgeNeeds', { needs: fc.array(entry, { maxLength: 3 }), revision, delay }),
  step(1, 'copyToTenant', { owner, secret, delay }),
  step(2, 'reconcileTenant', { call: fc.constantFrom('hold', 'finalize') }),
];
const TOOL = [
  step(8, 'harmHolders', {
    secret,
    age,
    delay,
    how: fc.constantFrom('wipe', 'damage', 'copy', 'older', 'older', 'ahead'),
  }),
  step(2, 'replaceSecret', { secret, keepsRecord: fc.boolean() }),
  step(3, 'harmNeeds', { owner, age, how: fc.constantFrom('wipe', 'copy', 'older') }),
];

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function simulation(reached) {
  const cluster = fakeCluster();
  const { transport } = apiOf(cluster.client);
  const create = (kind, namespace, name) => cluster.create({ ...kind, metadata: { namespace, name } });
  const secrets = Object.fromEntries(SECRETS.map((name) => [name, create(SECRET, 'shop', name)]));
  const [tenantSecret, tenantOwner] = [create(SECRET, 'tenant', 't'), create(OWNER, 'tenant', 'm')];
  // `promised` is what the last `hold` that resolved asked for, and `heldBy` the process that served it.
  const newOwner = (name) => ({ object: create(OWNER, OWNERS[name], name), promised: [], heldBy: undefined });
  const owners = Object.fromEntries(Object.keys(OWNERS).map((name) => [name, newOwner(name)]));
  const history = new Map();
  const problems = [];
  let delayed = [];
  let holds = boot();

  const textOf = (object, name) => cluster.get(object)?.metadata.annotations?.[name];
  const isHeld = (object) => cluster.get(object)?.metadata.finalizers?.includes(KEY) ?? false;
  const isLive = (object) => cluster.get(object) && !cluster.get(object).metadata.deletionTimestamp;

  function edit(object, metadata) {
    const now = cluster.get(object);
    if (now) cluster.update({ ...now, metadata: { ...now.metadata, ...metadata } });
  }
  const annotate = (object, name, text) => edit(object, { annotations: text ? { [name]: text } : {} });
  const older = (object, age) => {
    const texts = history.get(object.metadata.name) ?? [];
    return texts.at(-1 - Math.min(age + 1, texts.length - 1));
  };

  function hasClaim({ object }, name) {
    const record = parse(textOf(secrets[name], HOLDERS));
    return (
      record?.object === `Secret shop/${name}` && JSON.stringify(record.owners).includes(object.metadata.uid)
    );
  }
  function listsBeside({ object }, name) {
    const { uid, namespace } = object.metadata;
    const record = parse(textOf(object, NEEDS));
    return namespace === 'shop' && record?.uid === uid && record.needs.some((need) => need.name === name);
  }
  const promises = () =>
    Object.values(owners).flatMap((state) => state.promised.map((name) => ({ state, name })));

  /** Judges each request of the operator by what it does to the holds that had a witness just before. */
  async function send(request) {
    delayed = delayed.filter((meddling) => meddling.delay-- > 0 || void actions[meddling.type](meddling));
    const { verb, kind, namespace, name } = request;
    if (
      ![OWNER.kind, SECRET.kind].includes(kind.kind) ||
      !NAMESPACES.includes(namespace) ||
      verb === 'delete'
    )
      problems.push(`It sent a ${verb} of ${kind.kind} ${namespace}/${name}.`);
    const witnessed = promises()
      .filter(({ name }) => isHeld(secrets[name]))
      .map(({ state, name }) => ({
        state,
        name,
        claim: hasClaim(state, name),
        listed: listsBeside(state, name),
      }));
    // The fake stores a write before `send` returns, so nothing else happens in between.
    const reply = transport.send(request);
    for (const { state, name: held, claim, listed } of ['patch', 'update'].includes(verb) ? witnessed : []) {
      const who = state.object.metadata.name;
      if (claim && !hasClaim(state, held)) problems.push(`${who} lost its claim on ${held}.`);
      if ((claim || listed || state.heldBy === holds) && !isHeld(secrets[held]))
        problems.push(`${held} was freed, though ${who} needs it.`);
      if (!claim && hasClaim(state, held))
        reached.add(listed ? 'rebuilt from an owner' : 'rebuilt from memory');
    }
    for (const [object, annotation] of [
      ...Object.values(secrets).map((it) => [it, HOLDERS]),
      ...Object.values(owners).map((it) => [it.object, NEEDS]),
    ]) {
      const [text, texts] = [textOf(object, annotation), history.get(object.metadata.name) ?? []];
      if (text && text !== texts.at(-1)) history.set(object.metadata.name, [...texts, text]);
      if (annotation === NEEDS && parse(text)?.revision > 1000)
        problems.push(`${object.metadata.name} got a forged revision.`);
      if (text?.includes(tenantOwner.metadata.uid))
        problems.push(`The tenant has a claim on ${object.metadata.name}.`);
    }
    return reply;
  }

  function boot() {
    const client = createClient(Object.create(transport, { send: { value: send } }));
    return createHolds({ client, owner: OWNER, kinds: [SECRET], key: KEY, namespaces: NAMESPACES });
  }

  const actions = {
    async hold({ owner, names }) {
      const state = owners[owner];
      state.promised = state.promised.filter((name) => names.includes(name));
      const copy = cluster.update({ ...cluster.get(state.object), spec: { names } });
      try {
        await holds.hold(
          copy,
          names.map((name) => ({ ...SECRET, namespace: 'shop', name })),
        );
        Object.assign(state, { promised: names, heldBy: holds });
      } catch (err) {
        // Only a deleted Secret may refuse an honest owner.
        if (names.every((name) => isLive(secrets[name])) || !err.code.startsWith('NEEDED_')) throw err;
      }
    },
    cleanUp: ({ names }) =>
      Promise.all(
        names.map(async (name) => {
          const { object } = Object.assign(owners[name], { promised: [] });
          edit(object, { finalizers: ['db.example.com/credentials'] });
          cluster.delete(object);
          await holds.finalize(cluster.get(object));
          edit(object, { finalizers: [] });
          owners[name] = newOwner(name);
        }),
      ),
    async sweep() {
      const quiet = delayed.length === 0;
      const owed = promises().filter(({ state, name }) => isLive(secrets[name]) && listsBeside(state, name));
      if (owed.some(({ name }) => !isHeld(secrets[name]))) reached.add('held again by a sweep');
      const { errors } = await holds.sweep();
      expect(errors.length).toBeLessThanOrEqual(1);
      for (const { message } of errors) {
        expect(message).toContain('Secret tenant/t');
        reached.add('forgery reported');
      }
      for (const { state, name } of quiet ? owed : [])
        expect({ held: isHeld(secrets[name]), claim: hasClaim(state, name) }).toEqual({
          held: true,
          claim: true,
        });
    },
    restart: () => (holds = boot()),
    deleteSecret: ({ secret }) => cluster.delete(secrets[secret]),

    forgeClaim({ owner, revision, address }) {
      const claims = [`${owners[owner].object.metadata.uid} ${revision}${address}`];
      const record = {
        v: 1,
        object: 'Secret tenant/t',
        owners: [{ group: 'db.example.com', kind: OWNER.kind, claims }],
      };
      edit(tenantSecret, { finalizers: [KEY], annotations: { [HOLDERS]: JSON.stringify(record) } });
    },
    forgeNeeds({ needs, revision }) {
      const { uid } = tenantOwner.metadata;
      annotate(tenantOwner, NEEDS, JSON.stringify({ v: 1, uid, revision, basis: '', needs, dropped: [] }));
    },
    copyToTenant({ owner, secret }) {
      annotate(tenantOwner, NEEDS, textOf(owners[owner].object, NEEDS));
      annotate(tenantSecret, HOLDERS, textOf(secrets[secret], HOLDERS));
    },
    async reconcileTenant({ call }) {
      const copy = cluster.get(tenantOwner);
      const work = call === 'hold' ? holds.hold(copy, [{ ...SECRET, name: 't' }]) : holds.finalize(copy);
      await work.catch(({ message }) => expect(message).toContain('Database tenant/m'));
    },

    harmHolders({ secret, age, how }) {
      const texts = {
        damage: () => '{"v":1',
        copy: () => textOf(secrets[SECRETS.find((other) => other !== secret)], HOLDERS),
        older: () => older(secrets[secret], age),
        ahead: () => textOf(secrets[secret], HOLDERS)?.replace(/ \d+ /g, ' 999999999999999 '),
      };
      annotate(secrets[secret], HOLDERS, texts[how]?.());
    },
    replaceSecret({ secret, keepsRecord }) {
      if (isLive(secrets[secret]))
        edit(secrets[secret], { finalizers: [], ...(!keepsRecord && { annotations: {} }) });
    },
    harmNeeds({ owner, age, how }) {
      const { object } = owners[owner];
      const texts = {
        copy: () => textOf(owners[owner === 'x' ? 'y' : 'x'].object, NEEDS),
        older: () => older(object, age),
      };
      annotate(object, NEEDS, texts[how]?.());
    },
  };

  return async (script, { needsSweep }) => {
    for (const action of script) {
      if (action.delay) delayed.push({ ...action });
      else await actions[action.type](action);
      expect(problems).toEqual([]);
    }
    // Every honest owner can go, and then nothing of theirs sticks, though the tenant's records still stand.
    delayed = [];
    await actions.cleanUp({ names: Object.keys(OWNERS) });
    if (needsSweep) await actions.sweep();
    expect({ problems, stuck: SECRETS.filter((name) => isHeld(secrets[name])) }).toEqual({
      problems: [],
      stuck: [],
    });
  };
}

beforeAll(() => jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined));
afterAll(() => jest.restoreAllMocks());

it.each([
  ['a tenant', 80, TENANT, false, ['forgery reported']],
  [
    'a tenant and a restoring tool',
    250,
    [...TENANT, ...TOOL],
    true,
    ['rebuilt from an owner', 'rebuilt from memory', 'held again by a sweep'],
  ],
])(
  'frees nothing that is needed and leaves nothing stuck, beside %s',
  async (_, count, meddling, needsSweep, cases) => {
    const reached = new Set();
    const scripts = fc.array(fc.oneof(...HONEST, ...meddling), { minLength: 10, maxLength: 40, size: 'max' });
    await fc.assert(
      fc.asyncProperty(scripts, (script) => simulation(reached)(script, { needsSweep })),
      runs(count),
    );
    expectReached(reached, cases);
  },
);
