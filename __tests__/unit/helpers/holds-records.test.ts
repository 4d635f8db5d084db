// A hold has two records, and others may forge, copy, wipe or put back either of them.
import { createDependents } from 'kube-finalizers';
import { apiOf } from '../../../lib/cluster/client';
import { repairsOn } from '../../../lib/cluster/repairs';
import { gate, until } from '../../support/until';
import {
  a,
  b,
  cluster,
  codesOf,
  DATABASE,
  db,
  edit,
  fault,
  finish,
  force,
  HOLDERS,
  holdersOf,
  holds,
  isHeld,
  KEY,
  moved,
  need,
  NEEDS,
  owner,
  OWNER_KEY,
  restart,
  SECRET,
  secret,
  stall,
  start,
  writes,
} from './holds-support';

const NOTHING = { released: [], errors: [] };
const RIVAL = 'other.example.com/x';

const textOf = (object, name) => cluster.get(object).metadata.annotations?.[name];
const annotate = (object, name, text) => edit(object, { annotations: { [name]: text } });
const namesOn = (object) => holdersOf(object).map(({ name }) => name);
const wipe = (object) => edit(object, { annotations: {} });
const lists = () => cluster.requests.filter(({ verb, kind }) => verb === 'list' && kind === 'Database');
const withoutList = () => cluster.inject({ verb: 'list', kind: 'Database', answer: 405 });
const warnings = () =>
  jest.mocked(process.emitWarning).mock.calls.map(([text, { code }]) => ({ code, text }));
const warning = (code, text) => ({ code: `KUBE_FINALIZERS_${code}`, text: expect.stringContaining(text) });

function forgeClaims(object, ...claims) {
  const { namespace, name } = object.metadata;
  const owners = [{ group: 'db.example.com', kind: 'Database', claims }];
  const text = JSON.stringify({ v: 1, object: `Secret ${namespace}/${name}`, owners });
  edit(object, { finalizers: [KEY], annotations: { [HOLDERS]: text } });
}

function forgeNeeds(object, needs, revision = 1) {
  const { uid } = object.metadata;
  return annotate(object, NEEDS, JSON.stringify({ v: 1, uid, revision, basis: '', needs, dropped: [] }));
}

/** Serves the next list of the owners, and keeps its reply back. */
function delayList() {
  const { transport } = apiOf(cluster.client);
  const send = transport.send.bind(transport);
  const [served, answered] = [gate(), gate()];
  const spy = jest.spyOn(transport, 'send').mockImplementation(async (request) => {
    if (request.verb !== 'list') return send(request);
    spy.mockRestore();
    const reply = await send(request);
    served.open();
    return answered.then(() => reply);
  });
  return { served, answer: answered.open };
}

it.each([
  ['are wiped', ({ held }) => wipe(held), 1],
  ['and their keys are wiped', ({ held }) => edit(held, { annotations: {}, finalizers: [] }), 0],
  ['name owners that are gone', ({ by }) => force(by), 0],
])('a sweep lists the owners at most twice if 400 records %s', async (_, harm, reports) => {
  const pairs = Array.from({ length: 400 }, (_, at) => ({ held: secret(`s${at}`), by: owner(`o${at}`) }));
  for (const { held, by } of pairs) await holds.hold(by, [need(held)]);
  pairs.forEach(harm);
  restart();
  for (const dryRun of [true, false]) {
    cluster.requests.length = 0;
    expect((await holds.sweep({ dryRun })).errors).toEqual([]);
    expect(lists().length).toBeLessThanOrEqual(2);
  }
  for (const { held, by } of pairs) expect(namesOn(held)).toEqual(cluster.get(by) ? [by.metadata.name] : []);
  expect(warnings()).toHaveLength(reports);
});

describe('when many owners let go, one after another', () => {
  let pairs;
  const release = async (some) => {
    for (const { by } of some) await holds.finalize(by);
  };
  beforeEach(async () => {
    pairs = Array.from({ length: 60 }, (_, at) => ({ held: secret(`s${at}`), by: owner(`o${at}`) }));
    for (const { held, by } of pairs) await holds.hold(by, [need(held)]);
  });

  it('one list serves the objects that have not changed since, even with no record', async () => {
    for (const { held } of pairs.slice(30)) wipe(held);
    await release(pairs);
    expect(pairs.filter(({ held }) => isHeld(held))).toEqual([]);
    // The garbage collector may take a list away.
    expect(lists().length).toBeLessThan(10);
  });

  it('it does not serve an object that was claimed, and wiped, after it', async () => {
    const { held } = pairs.at(-1);
    await release(pairs.slice(0, 5));
    await start().hold(owner('late'), [need(held)]);
    wipe(held);
    await release(pairs.slice(-1));
    expect(namesOn(held)).toEqual(['late']);
  });

  it('they need no right to list the held kind', async () => {
    cluster.inject({ verb: 'list', kind: 'Secret', answer: 403 });
    await release(pairs);
    expect(pairs.filter(({ held }) => isHeld(held))).toEqual([]);
  });
});

describe("when a held object's record is harmed", () => {
  let users, older;
  beforeEach(async () => {
    users = owner('users');
    await holds.hold(db, [need(a), need(b)]);
    older = textOf(a, HOLDERS);
    await holds.hold(users, [need(a)]);
    restart();
  });

  describe.each([
    ['wiped', () => wipe(a), 1],
    ['damaged', () => annotate(a, HOLDERS, 'hunter2'), 1],
    ['copied over', () => annotate(a, HOLDERS, textOf(b, HOLDERS)), 1],
    ['put back from before the second owner', () => annotate(a, HOLDERS, older), 0],
  ])('by being %s', (_, harm, reports) => {
    it('each owner can go, and the object stays for the last', async () => {
      harm();
      cluster.delete(a);
      await finish(db);
      expect({ db: cluster.get(db), owners: namesOn(a) }).toEqual({ db: undefined, owners: ['users'] });
      await finish(users);
      expect([cluster.get(users), cluster.get(a)]).toEqual([undefined, undefined]);
      expect(warnings()).toEqual(Array(reports).fill(warning('HOLD_REBUILT', 'Secret shop/a')));
    });

    it('a sweep rebuilds it, but not on a dry run', async () => {
      const harmed = harm();
      expect(await holds.sweep({ dryRun: true })).toEqual(NOTHING);
      expect(cluster.get(a)).toEqual(harmed);
      expect(await holds.sweep()).toEqual(NOTHING);
      expect(namesOn(a).sort()).toEqual(['orders', 'users']);
    });

    it('an owner that had it may hold it while it is terminating, and no other', async () => {
      harm();
      cluster.delete(a);
      await expect(holds.hold(owner('new'), [need(a)])).rejects.toMatchObject(fault('NEEDED_TERMINATING'));
      await holds.hold(cluster.get(users), [need(a)]);
      expect(namesOn(a).sort()).toEqual(['orders', 'users']);
    });
  });

  it('a sweep frees it if no owner is left', async () => {
    wipe(a);
    [db, users].forEach(force);
    const expected = { released: [{ name: 'a' }, { name: 'b' }], errors: [] };
    expect(await holds.sweep({ dryRun: true })).toMatchObject(expected);
    expect(await holds.sweep()).toMatchObject(expected);
    expect(isHeld(a)).toBe(false);
  });

  it('it is reported once, and rebuilt once a call, however fast its controller wipes it', async () => {
    cluster.inject({ verb: 'list', kind: 'Database', before: () => wipe(a) });
    await holds.sweep();
    await holds.sweep();
    expect({ held: isHeld(a), warnings: warnings().length }).toEqual({ held: true, warnings: 1 });
    expect(lists().length).toBeLessThanOrEqual(6);
  });

  it('a sweep does not free it by a list from before its latest claim', async () => {
    wipe(a);
    [db, users].forEach(force);
    const before = async () => {
      await start().hold(owner('late'), [need(a)]);
      wipe(a);
    };
    cluster.inject({ verb: 'get', name: 'a', times: 1, before });
    expect(await holds.sweep()).toMatchObject({ released: [{ name: 'b' }], errors: [] });
    expect(namesOn(a)).toEqual(['late']);
  });

  it('a sweep frees it if its owners let go while their claims are restored', async () => {
    edit(a, { annotations: {}, finalizers: [] });
    const other = start();
    const before = () => Promise.all([db, users].map((each) => other.hold(moved(each), [])));
    cluster.inject({ verb: 'get', name: 'a', times: 1, before });
    expect((await holds.sweep()).errors).toEqual([]);
    expect(isHeld(a)).toBe(false);
  });

  it('it stays even if there is no room to write the record again', async () => {
    annotate(a, 'note', 'x'.repeat(250 * 1024));
    await finish(db);
    expect({ db: cluster.get(db), held: isHeld(a) }).toEqual({ db: undefined, held: true });
    await finish(users);
    expect(isHeld(a)).toBe(false);
  });

  it('a failed list lets nothing go', async () => {
    annotate(a, HOLDERS, older);
    cluster.inject({ verb: 'list', answer: 500 });
    await expect(holds.finalize(db)).rejects.toMatchObject(fault('SERVER_ERROR'));
    expect(isHeld(a)).toBe(true);
  });

  it("another owner's unreadable record blocks nothing", async () => {
    annotate(owner('broken'), NEEDS, '{');
    wipe(a);
    await Promise.all([finish(db), finish(users)]);
    expect([isHeld(a), isHeld(b)]).toEqual([false, false]);
  });

  it('owners whose records a policy has frozen do not keep it for each other', async () => {
    cluster.inject({
      kind: 'Database',
      match: ({ body }) => JSON.stringify(body ?? '').includes('needs.'),
      answer: 400,
    });
    for (const each of [db, users]) await finish(edit(each, { finalizers: [OWNER_KEY, RIVAL] }));
    await holds.sweep();
    expect(isHeld(a)).toBe(false);
  });

  it('an owner that lets go during the rebuild is left no claim', async () => {
    annotate(a, HOLDERS, older);
    const slow = stall({ verb: 'patch', name: 'a' });
    const release = holds.finalize(db);
    await slow.reached;
    await finish(users, start());
    slow.resume();
    await release;
    expect(isHeld(a)).toBe(false);
  });

  it('a slow release does not undo a later hold whose claim was put back', async () => {
    await finish(users);
    const slow = stall({ verb: 'get', name: 'a' });
    const late = start().hold(moved(db), []);
    await slow.reached;
    await holds.hold(moved(db), [need(a)]);
    annotate(a, HOLDERS, older);
    slow.resume();
    await expect(late).rejects.toMatchObject(fault('CONFLICT'));
    expect(namesOn(a)).toEqual(['orders']);
  });
});

describe('the list before a key goes', () => {
  it("is of the object's namespace, and is made only for the last claim", async () => {
    const users = owner('users');
    await Promise.all([db, users].map((each) => holds.hold(each, [need(a)])));
    await finish(db);
    expect(lists()).toEqual([]);
    await finish(users);
    expect(lists()).toMatchObject([{ namespace: 'shop' }]);
  });

  it('is shared by releases that run together', async () => {
    const all = Array.from({ length: 50 }, (_, index) => [owner(`db${index}`), secret(`s${index}`)]);
    await Promise.all(all.map(([each, own]) => holds.hold(each, [need(own)])));
    await Promise.all(all.map(([each]) => finish(each)));
    expect(all.filter(([, own]) => isHeld(own))).toEqual([]);
    expect(lists().length).toBeLessThanOrEqual(3);
  });

  it('starts after the release was asked for, and survives the abort of another', async () => {
    const [carts, users, c] = [owner('carts'), owner('users'), secret('c')];
    const quitter = owner('quitter');
    await Promise.all([
      holds.hold(db, [need(a)]),
      holds.hold(carts, [need(b)]),
      holds.hold(quitter, [need(c)]),
    ]);
    const list = delayList();
    const first = holds.finalize(db);
    await list.served;
    const older = textOf(b, HOLDERS);
    await start().hold(users, [need(b)]);
    annotate(b, HOLDERS, older);
    cluster.requests.length = 0;
    const controller = new AbortController();
    const [aborted, second] = [holds.finalize(quitter, controller), holds.finalize(carts)];
    await until(
      () => cluster.requests.filter(({ kind, status }) => kind === 'Secret' && status).length === 2,
    );
    controller.abort();
    await expect(aborted).rejects.toMatchObject(fault('ABORTED'));
    list.answer();
    await Promise.all([first, second]);
    expect([isHeld(a), namesOn(b), isHeld(c)]).toEqual([false, ['users'], true]);
  });

  it('reads a record again that has changed since the list before', async () => {
    const [carts, users] = [owner('carts'), owner('users')];
    await Promise.all([holds.hold(db, [need(a)]), holds.hold(carts, [need(b)])]);
    forgeNeeds(users, []);
    await finish(db);
    forgeNeeds(users, [need(b)]);
    await finish(carts);
    expect(namesOn(b)).toEqual(['users']);
  });

  it('cannot undo a claim that is made while it runs, on an object with no annotations', async () => {
    await holds.hold(db, [need(a)]);
    wipe(a);
    const list = delayList();
    const release = holds.finalize(db);
    await list.served;
    await start().hold(owner('users'), [need(a)]);
    list.answer();
    await release;
    expect([isHeld(a), namesOn(a)]).toEqual([true, ['users']]);
  });

  it('keeps the object while the grant is missing, since its own record may be an older one', async () => {
    await holds.hold(db, [need(a)]);
    const grant = cluster.inject({ verb: 'list', answer: 403 });
    await expect(holds.finalize(cluster.get(db))).rejects.toMatchObject({ code: 'FORBIDDEN' });
    expect(isHeld(a)).toBe(true);
    grant();
    await finish(db);
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
  });

  it('is done without where the API has no list', async () => {
    await holds.hold(db, [need(a)]);
    cluster.inject({ verb: 'list', answer: 405 });
    await finish(db);
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
  });
});

describe('an owner in another namespace', () => {
  let far;
  beforeEach(() => (far = owner('far', { namespace: 'tenant' })));

  it('neither keeps nor restores a hold by its record alone', async () => {
    await holds.hold(db, [need(a)]);
    forgeNeeds(far, [need(a), need(b)]);
    await finish(db);
    expect(await holds.sweep()).toEqual(NOTHING);
    expect([isHeld(a), isHeld(b)]).toEqual([false, false]);
  });

  it('keeps a wiped hold that it made through this process, while it exists or is being repaired', async () => {
    await Promise.all([db, far].map((each) => holds.hold(each, [need(a)])));
    wipe(a);
    await finish(db);
    expect(namesOn(a)).toEqual(['far']);
    force(far);
    wipe(a);
    const repairs = repairsOn(apiOf(cluster.client)).set(far, far.metadata.uid);
    await holds.sweep();
    expect(isHeld(a)).toBe(true);
    repairs.clear();
    await holds.sweep();
    expect(isHeld(a)).toBe(false);
  });

  it('keeps nothing that it has let go of through another process', async () => {
    await Promise.all([db, far].map((each) => holds.hold(each, [need(a)])));
    await start().hold(moved(far), []);
    await finish(db);
    expect(isHeld(a)).toBe(false);
  });

  it('holds a wiped, terminating object again after a restart', async () => {
    await holds.hold(far, [need(a)]);
    wipe(a);
    cluster.delete(a);
    await start().hold(cluster.get(far), [need(a)]);
    expect(namesOn(a)).toEqual(['far']);
  });

  it('gets a stripped key back from a sweep while both records stand, and otherwise from `hold`', async () => {
    await holds.hold(far, [need(a), need(b)]);
    edit(a, { finalizers: [] });
    edit(b, { finalizers: [], annotations: {} });
    await holds.sweep();
    expect([isHeld(a), isHeld(b)]).toEqual([true, false]);
    await holds.hold(cluster.get(far), [need(a), need(b)]);
    expect(isHeld(b)).toBe(true);
  });
});

describe('a forged claim', () => {
  beforeEach(() => holds.hold(db, [need(a)]));

  it.each([
    ['may', () => undefined, { released: [], errors: [fault('INVALID_HOLD', 'Secret tenant/z')] }],
    ['may not', withoutList, { released: [{ name: 'z' }], errors: [] }],
  ])("with a live owner's uid frees nothing else, where owners %s be listed", async (_, setUp, expected) => {
    setUp();
    forgeClaims(secret('z', { namespace: 'tenant' }), `${db.metadata.uid} 1 tenant/nobody`);
    expect(await start().sweep()).toMatchObject(expected);
    expect(namesOn(a)).toEqual(['orders']);
  });

  it('that cannot be looked up is one error, which names its object', async () => {
    withoutList();
    forgeClaims(b, 'u1 1 shop/..', 'u2 1 shop/%');
    expect((await holds.sweep()).errors).toMatchObject([fault('INVALID_HOLD', 'Secret shop/b')]);
  });

  it.each([2, 1e14, 999999999999999])(
    'of revision %d does not reach the owner, and is released',
    async (revision) => {
      const forge = (object) => forgeClaims(object, `${db.metadata.uid} ${revision} shop/orders`);
      const record = textOf(db, NEEDS);
      forge(a);
      await restart().hold(cluster.get(db), [need(a)]);
      expect([textOf(db, NEEDS), holdersOf(a)]).toMatchObject([record, [{ revision: 1 }]]);
      forge(a);
      await holds.hold(moved(db), [need(b)]);
      expect([isHeld(a), isHeld(b)]).toEqual([false, true]);
      expect(warnings()).toEqual([warning('HOLD_REBUILT', 'Secret shop/a')]);
    },
  );
});

describe("an owner's record", () => {
  it.each([
    ['another kind', { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'x' }],
    ['another namespace', { ...SECRET, namespace: 'kube-system', name: 'x' }],
    ['a path', { ...SECRET, namespace: 'shop', name: '../x' }],
  ])('that names %s directs no request, and blocks nothing', async (_, entry) => {
    restart({ namespaces: ['shop'] });
    await holds.hold(db, [need(a)]);
    forgeNeeds(db, [need(a), entry]);
    expect(await holds.sweep()).toEqual(NOTHING);
    await finish(db);
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
    expect(cluster.requests.filter(({ name }) => name?.endsWith('x'))).toEqual([]);
    expect(warnings()).toEqual([warning('HOLD_IGNORED', 'Database shop/orders')]);
  });

  it('that gives a cluster-scoped object its own namespace decides nothing about that object', async () => {
    const NODE = { apiVersion: 'v1', kind: 'Node' };
    const node = cluster.create({ ...NODE, metadata: { name: 'n' } });
    restart({ kinds: [NODE] });
    await holds.hold(db, [need(node)]);
    edit(node, { finalizers: [] });
    annotate(db, NEEDS, '{');
    forgeNeeds(owner('far', { namespace: 'tenant' }), [{ ...need(node), namespace: 'tenant' }]);
    expect(await holds.sweep()).toEqual(NOTHING);
    expect(isHeld(node)).toBe(false);
    expect(warnings()).toEqual([warning('HOLD_IGNORED', 'Database tenant/far')]);
  });

  it.each([
    ['is being deleted', 'NEEDED_TERMINATING', () => cluster.delete(a)],
    [
      'is its child',
      'INVALID_OBJECT',
      (parent) => {
        const dependents = createDependents({ client: cluster.client, owner: DATABASE, kinds: [SECRET] });
        cluster.update(dependents.mark(parent, cluster.get(a)));
      },
    ],
  ])('does not keep an object that `hold` refused because it %s', async (_, code, spoil) => {
    const users = owner('users');
    await Promise.all([holds.hold(db, [need(a)]), holds.hold(users, [need(b)])]);
    spoil(users);
    await expect(holds.hold(moved(users), [need(a)])).rejects.toMatchObject(fault(code));
    cluster.requests.length = 0;
    await expect(holds.hold(cluster.get(users), [need(a)])).rejects.toMatchObject(fault(code));
    expect(writes()).toEqual([]);
    await finish(db);
    expect(isHeld(a)).toBe(false);
    // The earlier list counts again.
    wipe(b);
    await start().sweep();
    expect(namesOn(b)).toEqual(['users']);
  });

  it('that was edited is mended by the next `hold`, even at the last revision', async () => {
    await holds.hold(db, [need(a)]);
    for (const revision of [1, 1e14]) {
      await holds.hold(forgeNeeds(db, [], revision), [need(a)]);
      expect(JSON.parse(textOf(db, NEEDS)).needs).toEqual([need(a)]);
    }
    await holds.hold(moved(db), []);
    expect(isHeld(a)).toBe(false);
  });

  it('that was put back leaves no hold of this process behind', async () => {
    await holds.hold(db, [need(a)]);
    const older = textOf(db, NEEDS);
    await holds.hold(moved(db), [need(b)]);
    annotate(db, NEEDS, older);
    await finish(db);
    expect(isHeld(b)).toBe(false);
  });

  it('lets a sweep hold a bare object again, unless that is terminating or its own child', async () => {
    const dependents = createDependents({ client: cluster.client, owner: DATABASE, kinds: [SECRET] });
    const child = cluster.create(
      dependents.mark(db, { ...SECRET, metadata: { namespace: 'shop', name: 'c' } }),
    );
    cluster.delete(edit(b, { finalizers: [RIVAL] }));
    forgeNeeds(db, [need(a), need(b), need(child), { ...need(a), name: 'missing' }]);
    await holds.sweep({ dryRun: true });
    expect(writes()).toEqual([]);
    expect(await holds.sweep()).toEqual(NOTHING);
    expect([isHeld(a), writes().map(({ name }) => name)]).toEqual([true, ['a']]);
  });
});

describe('namespaces', () => {
  beforeEach(() => restart({ namespaces: ['shop', 'cart'] }));

  it('make `hold` refuse an owner or an object outside them, before any request', async () => {
    const [far, theirs] = [owner('far', { namespace: 'tenant' }), secret('t', { namespace: 'tenant' })];
    await expect(holds.hold(far, [need(a)])).rejects.toMatchObject(fault('INVALID_OBJECT', '`namespaces`'));
    await expect(holds.hold(db, [need(theirs)])).rejects.toMatchObject(
      fault('INVALID_OBJECT', '`namespaces`'),
    );
    expect(cluster.requests).toEqual([]);
  });

  it('keep a sweep inside them, which reports a claim from outside', async () => {
    withoutList();
    forgeClaims(a, 'u 1 tenant/far');
    const result = await holds.sweep();
    expect([codesOf(result), isHeld(a)]).toEqual([['INVALID_HOLD'], true]);
    expect(new Set(cluster.requests.map(({ namespace }) => namespace))).toEqual(new Set(['shop', 'cart']));
  });

  it('leave a claim without a name alone while an owner from outside shares the object', async () => {
    forgeClaims(a, 'u1 1 tenant/far', 'u2 1');
    forgeClaims(b, 'u3 1');
    expect(codesOf(await holds.sweep())).toEqual(['INVALID_HOLD']);
    expect([holdersOf(a).map(({ uid }) => uid), isHeld(b)]).toEqual([['u1', 'u2'], false]);
  });

  it('do not affect cluster-scoped owners and objects, which keep each other by either record', async () => {
    const [NODE, POOL] = [
      { apiVersion: 'v1', kind: 'Node' },
      { ...DATABASE, kind: 'Pool' },
    ];
    const [node, pool] = [NODE, POOL].map((kind) => cluster.create({ ...kind, metadata: { name: 'n' } }));
    const options = { namespaces: ['shop'], owner: POOL, kinds: [NODE, SECRET] };
    await start(options).hold(pool, [need(node), need(a)]);
    wipe(node);
    expect(await start(options).sweep()).toEqual(NOTHING);
    expect([namesOn(node), namesOn(a)]).toEqual([['n'], ['n']]);
  });
});

it("warns once of a Pod that is held in its owner's namespace", async () => {
  const POD = { apiVersion: 'v1', kind: 'Pod' };
  const pod = (namespace, name) => need(cluster.create({ ...POD, metadata: { namespace, name } }));
  restart({ kinds: [POD, SECRET] });
  await holds.hold(db, [pod('other', 'p'), need(a)]);
  expect(warnings()).toEqual([]);
  await holds.hold(moved(db), [pod('shop', 'p')]);
  await holds.hold(owner('users'), [pod('shop', 'q')]);
  expect(warnings()).toEqual([warning('POD_HELD', 'Database shop/orders holds Pod shop/p')]);
});
