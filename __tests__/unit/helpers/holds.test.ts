import { createDependents } from 'kube-finalizers';
import { apiOf } from '../../../lib/cluster/client';
import { gate, until } from '../../support/until';
import {
  a,
  b,
  CACHE,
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
  keysOf,
  moved,
  NAMESPACE,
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

describe('hold and finalize', () => {
  it.each(['patch', 'update'])(
    'keeps a deleted object until its last owner is done (%s)',
    async (lastKey) => {
      restart({ lastKey });
      const other = owner('users');
      await Promise.all([holds.hold(db, [need(a)]), holds.hold(other, [need(a)])]);
      cluster.delete(a);
      await finish(db);
      expect([cluster.get(db), isHeld(a)]).toEqual([undefined, true]);
      await finish(other, start({ lastKey }));
      expect(cluster.get(a)).toBeUndefined();
      expect(cluster.requests.findLast(({ kind }) => kind === 'Secret').verb).toBe(lastKey);
    },
  );

  it('stores the documented formats', async () => {
    await holds.hold(db, [need(a)]);
    const { uid, resourceVersion } = db.metadata;
    expect(cluster.get(a).metadata.annotations).toEqual({
      [HOLDERS]: `{"v":1,"object":"Secret shop/a","owners":[{"group":"db.example.com","kind":"Database","claims":["${uid} 1 shop/orders"]}]}`,
    });
    expect(cluster.get(db).metadata.annotations).toEqual({
      [NEEDS]: `{"v":1,"uid":"${uid}","revision":1,"basis":"${resourceVersion}","needs":[{"apiVersion":"v1","kind":"Secret","namespace":"shop","name":"a"}],"dropped":[]}`,
    });
  });

  it("leaves a live object as it found it, with others' keys and annotations", async () => {
    const shared = secret('c', { finalizers: ['other.example.com/x'], annotations: { note: 'kept' } });
    await holds.hold(db, [need(shared), need(shared)]);
    await finish(db);
    expect(cluster.get(shared).metadata).toEqual({ ...shared.metadata, resourceVersion: expect.any(String) });
  });

  it('makes no request for a repeat, with an old copy or a new one, in any order', async () => {
    await holds.hold(db, [need(a), need(b)]);
    cluster.requests.length = 0;
    await holds.hold(db, [need(b), need(a)]);
    await holds.hold(moved(db), [need(a), { ...SECRET, name: 'b' }]);
    expect(cluster.requests).toEqual([]);
  });

  it('only reads after a restart, and writes nothing for an owner with no needs', async () => {
    await holds.hold(db, [need(a)]);
    cluster.requests.length = 0;
    await start().hold(cluster.get(db), [need(a)]);
    await holds.hold(owner('idle'), []);
    expect(writes()).toEqual([]);
  });

  it('holds a cluster-scoped object at one address, whatever namespace is given', async () => {
    const node = cluster.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'n' } });
    restart({ kinds: [node] });
    await holds.hold(db, [{ ...need(node), namespace: 'x' }]);
    await holds.hold(cluster.get(db), [need(node)]);
    expect(holdersOf(node)).toMatchObject([{ name: 'orders', revision: 1 }]);
  });

  it.each([
    ['another key', { key: 'db.example.com/other' }, DATABASE],
    ['the same key and another kind of owner', { owner: CACHE }, CACHE],
  ])('shares an object with holds for %s', async (_, options, kind) => {
    const [second, other] = [start(options), owner('users', {}, kind)];
    await Promise.all([holds.hold(db, [need(a)]), second.hold(other, [need(a)])]);
    cluster.delete(a);
    await finish(db);
    expect(await holds.sweep()).toEqual({ released: [], errors: [] });
    expect(keysOf(a)).toEqual([options.key ?? KEY]);
    await finish(other, second);
    expect(cluster.get(a)).toBeUndefined();
  });

  it('releases a live owner whose `when` has turned false, which can hold again', async () => {
    await holds.hold(db, [need(a)]);
    await start().finalize(db);
    expect(isHeld(a)).toBe(false);
    await holds.hold(cluster.get(db), [need(a)]);
    expect(isHeld(a)).toBe(true);
  });

  it('finishes when a policy freezes terminating owners', async () => {
    await holds.hold(db, [need(a)]);
    cluster.inject({
      verb: 'patch',
      kind: 'Database',
      match: ({ body }) => JSON.stringify(body ?? '').includes('needs.'),
      answer: 400,
    });
    await finish(db);
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
  });

  it('keeps the owner while a release fails', async () => {
    await holds.hold(db, [need(a)]);
    const heal = cluster.inject({ verb: 'patch', kind: 'Secret', answer: 403 });
    expect((await finish(db)).err.message).toContain('Grant the verb "patch" on "secrets"');
    heal();
    await finish(db, start());
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
  });
});

describe('when the list changes', () => {
  beforeEach(() => holds.hold(db, [need(a)]));

  it('holds the new object, then releases the old one, also after a restart', async () => {
    cluster.requests.length = 0;
    await start().hold(moved(db), [need(b)]);
    expect(writes().map(({ name }) => name)).toEqual(['orders', 'b', 'a', 'orders']);
    expect([isHeld(a), isHeld(b)]).toEqual([false, true]);
  });

  it('lets the same copy ask for another list, or for none', async () => {
    await holds.hold(db, [need(b)]);
    await holds.hold(db, []);
    expect([isHeld(a), isHeld(b)]).toEqual([false, false]);
  });

  it('keeps the old object while the new one cannot be held, and releases it in the end', async () => {
    cluster.inject({ verb: 'patch', name: 'b', answer: 403 });
    await expect(holds.hold(moved(db), [need(b)])).rejects.toMatchObject(fault('FORBIDDEN'));
    expect(isHeld(a)).toBe(true);
    await finish(db, start());
    expect([cluster.get(db), isHeld(a)]).toEqual([undefined, false]);
  });

  it.each([
    ['spec', moved],
    ['label', (object) => edit(object, { labels: { secret: 'b' } })],
  ])('refuses a copy from before a change of %s', async (_, change) => {
    const stale = cluster.get(db);
    await holds.hold(change(db), [need(b)]);
    await expect(start().hold(stale, [need(a)])).rejects.toMatchObject(fault('CONFLICT', 'new copy'));
    expect([isHeld(a), isHeld(b)]).toEqual([false, true]);
  });

  it('refuses a copy whose spec has moved back, however late its write comes', async () => {
    const slow = stall({ verb: 'patch', kind: 'Database' });
    const late = start().hold(moved(db), [need(b)]);
    await slow.reached;
    await holds.hold(moved(db), [need(a)]);
    slow.resume();
    await expect(late).rejects.toMatchObject(fault('CONFLICT'));
    expect([isHeld(a), isHeld(b)]).toEqual([true, false]);
  });

  it('does not let a slow release undo a later hold', async () => {
    const slow = stall({ verb: 'patch', name: 'a' });
    const late = start().hold(moved(db), [need(b)]);
    await slow.reached;
    await holds.hold(moved(db), [need(a)]);
    slow.resume();
    await expect(late).rejects.toMatchObject(fault('CONFLICT'));
    expect(isHeld(a)).toBe(true);
  });

  it('undoes a slow claim that lands after the cleanup', async () => {
    const lingering = owner('users', { finalizers: [OWNER_KEY, 'other.example.com/x'] });
    for (const each of [moved(db), lingering]) {
      const slow = stall({ verb: 'patch', name: 'b' });
      const late = start().hold(each, [need(b)]);
      await slow.reached;
      await finish(each);
      slow.resume();
      await expect(late).rejects.toThrow();
      expect(isHeld(b)).toBe(false);
    }
  });

  it('releases a slow claim that lands after the next move', async () => {
    const slow = stall({ verb: 'patch', name: 'b' });
    const late = start().hold(moved(db), [need(b)]);
    await slow.reached;
    await holds.hold(moved(db), [need(a)]);
    slow.resume();
    await expect(late).rejects.toMatchObject(fault('CONFLICT'));
    await holds.hold(cluster.get(db), [need(a)]);
    expect([isHeld(a), isHeld(b)]).toEqual([true, false]);
  });

  it("carries on when the owner's annotations are replaced", async () => {
    await holds.hold(moved(db), [need(b)]);
    await holds.hold(edit(db, { annotations: {} }), [need(a)]);
    expect([isHeld(a), isHeld(b)]).toEqual([true, false]);
    const restarted = start();
    await restarted.hold(edit(db, { annotations: {} }), [need(a)]);
    await restarted.hold(moved(db), []);
    expect(isHeld(a)).toBe(false);
  });
});

describe('copies and re-creation', () => {
  beforeEach(() => holds.hold(db, [need(a)]));
  const copyOf = (object) => {
    const { annotations, finalizers } = cluster.get(object).metadata;
    return { annotations, finalizers };
  };

  it("ignores an owner's record on another owner", async () => {
    const clone = owner('clone', copyOf(db));
    cluster.requests.length = 0;
    await finish(clone);
    expect(cluster.requests.filter(({ kind }) => kind === 'Secret')).toEqual([]);
    expect(cluster.get(clone)).toBeUndefined();
  });

  it('frees a copy of a held object in a sweep, and keeps the original', async () => {
    const copy = secret('copy', copyOf(a));
    expect(await holds.sweep()).toMatchObject({ released: [{ name: 'copy' }], errors: [] });
    expect([isHeld(a), isHeld(copy), cluster.get(copy).metadata.annotations]).toEqual([
      true,
      false,
      undefined,
    ]);
  });

  it("does not count a copy's claims when it is held itself", async () => {
    const [copy, other] = [secret('copy', copyOf(a)), owner('users')];
    await holds.hold(other, [need(copy)]);
    await finish(other);
    expect([isHeld(a), isHeld(copy)]).toEqual([true, false]);
  });

  it('keeps a needed object whose record was overwritten by a copy', async () => {
    await holds.hold(owner('users'), [need(b)]);
    edit(b, copyOf(a));
    const heal = cluster.inject({ verb: 'list', kind: 'Database', answer: 405 });
    expect(codesOf(await holds.sweep())).toEqual(['INVALID_HOLD']);
    expect(isHeld(b)).toBe(true);
    heal();
    expect(await start().sweep()).toEqual({ released: [], errors: [] });
    expect([isHeld(b), holdersOf(b)]).toMatchObject([true, [{ name: 'users' }]]);
  });

  it.each([
    ['a sweep', () => holds.sweep()],
    ["another owner's call", () => holds.hold(owner('users'), [need(a)])],
    ['a restart', () => restart()],
  ])('holds a re-created object again after %s', async (_, notice) => {
    force(a);
    secret('a');
    await notice();
    await holds.hold(cluster.get(db), [need(a)]);
    expect(holdersOf(a).map(({ name }) => name)).toContain('orders');
  });

  it('does not write to a re-created object that it does not hold', async () => {
    force(a);
    const namesake = secret('a');
    await finish(db);
    expect([cluster.get(db), cluster.get(a)]).toEqual([undefined, namesake]);
  });

  it('holds the namesake of an object that is re-created under its write', async () => {
    cluster.inject({ verb: 'patch', name: 'b', times: 1, before: () => (force(b), secret('b')) });
    await holds.hold(moved(db), [need(b)]);
    expect(isHeld(b)).toBe(true);
  });

  it('puts a forced key back for a hold, but not for a release', async () => {
    const other = owner('users');
    await holds.hold(other, [need(a)]);
    edit(a, { finalizers: [] });
    await finish(other);
    expect(isHeld(a)).toBe(false);
    await holds.hold(cluster.get(db), [need(a)]);
    expect(isHeld(a)).toBe(true);
  });
});

describe('bad input', () => {
  it.each([
    ['a missing object', () => [{ ...SECRET, name: 'nope' }], 'NEEDED_MISSING', 'Secret shop/nope'],
    ['an unlisted kind', () => [{ ...CACHE, name: 'x' }], 'INVALID_OBJECT', '`kinds`'],
    ['the owner itself', () => [need(db)], 'INVALID_OBJECT', 'itself'],
    ["the owner's namespace", () => [{ ...NAMESPACE, name: 'shop' }], 'INVALID_OBJECT', 'its own namespace'],
    ['a name that is a path', () => [{ ...SECRET, name: '../x' }], 'INVALID_OBJECT', 'not a Kubernetes name'],
    ['a need with no name', () => [a], 'INVALID_OPTION', 'needs.0.name'],
    ['a need that is not in a list', () => need(a), 'INVALID_OPTION', 'must be a list'],
    [
      'a terminating object',
      () => [
        need(secret('c', { finalizers: ['x.example.com/y'], deletionTimestamp: '2030-01-01T00:00:00Z' })),
      ],
      'NEEDED_TERMINATING',
      'being deleted',
    ],
    [
      "the owner's marked child",
      () => {
        const dependents = createDependents({ client: cluster.client, owner: DATABASE, kinds: [SECRET] });
        return [
          need(
            cluster.create(dependents.mark(db, { ...SECRET, metadata: { namespace: 'shop', name: 'c' } })),
          ),
        ];
      },
      'INVALID_OBJECT',
      'child',
    ],
    [
      'a forbidden object',
      () => (cluster.inject({ name: 'a', answer: 403 }), [need(a)]),
      'FORBIDDEN',
      'Grant the verb "get" on "secrets"',
    ],
  ])('refuses %s, and writes nothing', async (_, needs, code, text) => {
    cluster.create({ ...NAMESPACE, metadata: { name: 'shop' } });
    const call = start({ kinds: [SECRET, DATABASE, NAMESPACE] }).hold(db, needs());
    await expect(call).rejects.toMatchObject(fault(code, text));
    expect(writes()).toEqual([]);
  });

  it('accepts a terminating object only for an owner that holds it already', async () => {
    await holds.hold(db, [need(a)]);
    cluster.inject({ verb: 'patch', name: 'a', times: 1, before: () => cluster.delete(a) });
    await expect(holds.hold(owner('users'), [need(a)])).rejects.toMatchObject(fault('NEEDED_TERMINATING'));
    await start().hold(moved(db), [need(a), need(b)]);
    expect(holdersOf(a)).toMatchObject([{ name: 'orders' }]);
  });

  it('rejects if the owner is deleted under its claim, and leaves the claim to its cleanup', async () => {
    cluster.inject({ verb: 'patch', name: 'a', times: 1, before: () => cluster.delete(db) });
    await expect(holds.hold(db, [need(a)])).rejects.toMatchObject(fault('OWNER_TERMINATING'));
    expect(isHeld(a)).toBe(true);
    await finish(db);
    expect(isHeld(a)).toBe(false);
  });

  it('refuses an owner that is terminating or gone, whatever its copy says', async () => {
    cluster.inject({ verb: 'patch', kind: 'Database', times: 1, before: () => cluster.delete(db) });
    const refused = (copy) =>
      expect(holds.hold(copy, [need(a)])).rejects.toMatchObject(fault('OWNER_TERMINATING'));
    await refused(db);
    await refused(cluster.get(db));
    force(db);
    owner('orders');
    await refused(db);
    expect(isHeld(a)).toBe(false);
  });

  it.each([
    undefined,
    { ...DATABASE, metadata: { name: 'x' } },
    { ...CACHE, metadata: { name: 'x', uid: 'u' } },
  ])('refuses the owner %j', async (given) => {
    await expect(holds.hold(given, [])).rejects.toMatchObject(fault('INVALID_OBJECT', 'owner'));
    await expect(holds.finalize(given)).rejects.toMatchObject(fault('INVALID_OBJECT', 'owner'));
  });

  it.each([
    ['is not JSON', () => 'hunter2'],
    ['is from a later release', (text) => text.replace('"v":1', '"v":2')],
    ['has a broken claim', (text) => text.replace(' 1 ', ' one ')],
    ['is missing', () => undefined],
  ])('where owners have no list, lets nothing go when the record on a held object %s', async (_, damage) => {
    cluster.inject({ verb: 'list', kind: 'Database', answer: 405 });
    await holds.hold(db, [need(a)]);
    const before = edit(a, {
      annotations: { [HOLDERS]: damage(cluster.get(a).metadata.annotations[HOLDERS]) },
    });
    await expect(start().hold(owner('users'), [need(a)])).rejects.toMatchObject(
      fault('INVALID_HOLD', HOLDERS),
    );
    await expect(holds.finalize(db)).rejects.toMatchObject(fault('INVALID_HOLD'));
    force(db);
    expect(codesOf(await holds.sweep())).toEqual(['INVALID_HOLD']);
    expect(cluster.get(a)).toEqual(before);
  });

  it("lets nothing go when the owner's record is damaged", async () => {
    await holds.hold(db, [need(a)]);
    const copy = edit(db, { annotations: { [NEEDS]: '{' } });
    await expect(holds.hold(copy, [need(b)])).rejects.toMatchObject(fault('INVALID_HOLD', NEEDS));
    await finish(db);
    expect([keysOf(db), isHeld(a)]).toEqual([[OWNER_KEY], true]);
  });

  it.each([
    [{ key: 'plain' }, 'INVALID_KEY'],
    [{ key: 'kubernetes.io/pvc-protection' }, 'INVALID_KEY'],
    [{ key: `${'a'.repeat(250)}/x` }, 'INVALID_KEY'],
    [{ key: undefined }, 'INVALID_OPTION'],
    [{ kinds: [] }, 'INVALID_OPTION'],
    [{ lastKey: 'put' }, 'INVALID_OPTION'],
    [{ namespaces: [] }, 'INVALID_OPTION'],
    [{ namespaces: ['a/b'] }, 'INVALID_OPTION'],
  ])('throws for the options %j', (options, code) => {
    expect(() => start(options)).toThrow(expect.objectContaining({ code }));
  });
});

describe('sweep', () => {
  it('frees the holds of owners that are gone or replaced, and no others', async () => {
    const [replaced, waiting] = [owner('users'), owner('carts')];
    await holds.hold(db, [need(a), need(b)]);
    await holds.hold(replaced, [need(a)]);
    await holds.hold(waiting, [need(b)]);
    [db, replaced].forEach(force);
    owner('users');
    cluster.delete(waiting);
    const expected = { released: [a, b].map((it) => ({ ...need(it), uid: it.metadata.uid })), errors: [] };
    expect(await holds.sweep({ dryRun: true })).toEqual(expected);
    expect(holdersOf(a)).toHaveLength(2);
    expect(await holds.sweep()).toEqual(expected);
    expect([isHeld(a), holdersOf(b)]).toMatchObject([false, [{ name: 'carts' }]]);
  });

  it.each([403, 404, 500])('frees nothing when asking for the owner gives a bare %d', async (answer) => {
    await holds.hold(db, [need(a)]);
    force(db);
    cluster.inject({ kind: 'Database', answer });
    expect(await holds.sweep()).toEqual({ released: [], errors: [expect.any(Error)] });
    expect(isHeld(a)).toBe(true);
  });

  it('keeps a repeat free', async () => {
    await holds.hold(db, [need(a)]);
    await holds.sweep();
    cluster.requests.length = 0;
    await holds.hold(db, [need(a)]);
    expect(cluster.requests).toEqual([]);
  });

  it('reports a bad option or an abort, and never rejects', async () => {
    expect(codesOf(await holds.sweep({ dryrun: true }))).toEqual(['INVALID_OPTION']);
    expect(codesOf(await holds.sweep({ signal: AbortSignal.abort() }))).toEqual(['ABORTED']);
  });
});

describe('many owners', () => {
  const owners = (count, prefix) => Array.from({ length: count }, (_, index) => owner(`${prefix}${index}`));

  it('fit with the longest names, share their writes, and are swept by uid', async () => {
    const all = owners(1_200, 'x'.repeat(249));
    await Promise.all(all.map((each) => holds.hold(each, [need(a)])));
    expect(holdersOf(a)).toHaveLength(1_200);
    expect(cluster.get(a).metadata.annotations[HOLDERS].length).toBeLessThanOrEqual(1_200 * 45);
    expect(writes().filter(({ name }) => name === 'a').length).toBeLessThan(10);
    const { uid } = holdersOf(a).find(({ name }) => name === undefined);
    all.filter(({ metadata }) => metadata.uid !== uid).forEach(force);
    await holds.sweep();
    expect(holdersOf(a)).toMatchObject([{ uid }]);
  });

  it('can change a long record beside a busy writer, and lose no claim to another replica', async () => {
    await Promise.all(owners(100, 'db').map((each) => holds.hold(each, [need(a)])));
    let touches = 0;
    const rival = owner('rival');
    cluster.inject({ verb: 'patch', name: 'a', times: 1, before: () => start().hold(rival, [need(a)]) });
    cluster.inject({ verb: 'patch', name: 'a', before: () => edit(a, { labels: { n: `${touches++}` } }) });
    await holds.hold(db, [need(a)]);
    expect(holdersOf(a)).toHaveLength(102);
  });

  it("do not take the last batch's reply for proof that there is nothing to release", async () => {
    const { transport } = apiOf(cluster.client);
    const send = transport.send.bind(transport);
    const [served, answered] = [gate(), gate()];
    const spy = jest.spyOn(transport, 'send').mockImplementation(async (request) => {
      const reply = await send(request);
      if (request.verb !== 'patch' || request.name !== 'a') return reply;
      spy.mockRestore();
      served.open();
      return answered.then(() => reply);
    });
    const first = holds.hold(owner('users'), [need(a)]);
    await served;
    await start().hold(db, [need(a)]);
    const release = holds.finalize(db);
    await until(() => cluster.get(db).metadata.annotations[NEEDS].includes('"needs":[]'));
    answered.open();
    await Promise.all([first, release]);
    expect(holdersOf(a)).toMatchObject([{ name: 'users' }]);
  });

  it('are refused one by one once the annotations are full, and the rest can go', async () => {
    const crowded = secret('c', { annotations: { note: 'x'.repeat(246 * 1024) } });
    const all = owners(40, 'db');
    const results = await Promise.allSettled(all.map((each) => holds.hold(each, [need(crowded)])));
    const refused = results.flatMap(({ reason }) => reason?.code ?? []);
    expect(new Set(refused)).toEqual(new Set(['TOO_MANY_HOLDS']));
    expect([refused.length < 40, holdersOf(crowded).length]).toEqual([true, 40 - refused.length]);
    await Promise.all(all.map((each) => finish(each)));
    expect(isHeld(crowded)).toBe(false);
  });

  it("do not fail for another's abort, whose own change is withdrawn", async () => {
    const all = owners(3, 'db');
    for (const each of all) await holds.hold(each, [need(a)]);
    const controller = new AbortController();
    const slow = stall({ verb: 'get', name: 'a' });
    const first = holds.finalize(all[0]);
    await slow.reached;
    const [aborted, patient] = [
      holds.finalize(all[1], { signal: controller.signal }),
      holds.finalize(all[2]),
    ];
    await until(() =>
      all.every((each) => cluster.get(each).metadata.annotations[NEEDS].includes('"needs":[]')),
    );
    controller.abort();
    await expect(aborted).rejects.toMatchObject(fault('ABORTED'));
    slow.resume();
    await Promise.all([first, patient]);
    expect(holdersOf(a)).toMatchObject([{ name: 'db1' }]);
  });
});
