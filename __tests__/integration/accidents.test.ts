// The recipes of docs/accidents.md, run as they are printed.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import * as library from 'kube-finalizers';
import ts from 'typescript';
import { findBinary } from '../../lib/testing/binaries';
import { unique } from '../support/admin';
import { run } from '../support/programs';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { blocksUnder } from '../support/snippets';
import { gate, until } from '../support/until';

const PAGE = 'docs/accidents.md';
const DATABASE = { apiVersion: `${unique()}.example.com/v1`, kind: 'Accident' };
const KEY = 'db.example.com/data';
const PROTECTED = 'db.example.com/protected';
const CONFIRMED = 'db.example.com/confirmed';
const BREAKER = 'A breaker for mass deletions';

/** Runs a recipe's code, but starts no loop. `clock.aheadMs` moves only the recipe's clock. */
async function load(heading, client) {
  const namespace = await admin.namespace();
  const clock = { aheadMs: 0 };
  const watch = (client, resource) => library.watch(client, resource, { namespace });
  const errors = [];
  let loop;
  const reconcileLoop = (informer, reconcile, options) =>
    (loop = library.reconcileLoop(informer, reconcile, { ...options, onError: (err) => errors.push(err) }));
  const reasons = new Map();
  async function reconcile(object) {
    const { pending } = await finalizers.finalize(object);
    reasons.set(object.metadata.uid, pending.map(({ reason, message }) => `${reason}: ${message}`).join());
  }
  const names = {
    client,
    reconcile,
    DATABASE,
    exports: {},
    require: () => ({ ...library, watch, reconcileLoop }),
    Date: class extends Date {
      static now = () => Date.now() + clock.aheadMs;
    },
  };
  const code = ts.transpile(blocksUnder(PAGE, heading)[0].code, { module: 'commonjs', target: 'es2022' });
  const ending = `return {
    finalizers,
    informer: typeof databases === 'undefined' ? undefined : databases,
    lead: typeof run === 'undefined' ? undefined : run,
  };`;
  const {
    finalizers,
    informer = watch(client, DATABASE),
    lead = (signal) => reconcileLoop(informer, reconcile, { signal }).done,
  } = new Function(...Object.keys(names), code + ending)(...Object.values(names));

  const cleaned = [];
  finalizers.register(KEY, ({ metadata }) => void cleaned.push(metadata.name), { catchUp: true });

  return {
    namespace,
    cleaned,
    informer,
    errors,
    reasons,
    /** Starts a loop, as each term of a leader does. */
    start() {
      const term = new AbortController();
      const done = lead(term.signal);
      const stop = () => (term.abort(), done);
      afterTest(stop);
      return { ready: loop.ready, stop };
    },
    async createAndDelete(name, labels?) {
      const object = await admin.create({
        ...DATABASE,
        metadata: { namespace, name, labels },
        spec: { sizeGb: 2 },
      });
      await until(async () => (await admin.keys(object)).includes(KEY));
      return admin.delete(object);
    },
    says: (object, text) => until(() => reasons.get(object.metadata.uid)?.includes(text)),
    goes: (object) => until(async () => !(await admin.get(object))),
    /** Moves the clock, and changes the objects so that they are asked about without a real wait. */
    async after(ms, objects) {
      clock.aheadMs += ms;
      for (const object of objects) await admin.patch(object, { metadata: { labels: { asked: unique() } } });
    },
  };
}

/** Runs a recipe's code, and then a loop with its registry. */
async function operate(heading) {
  const operator = await load(heading, realClient());
  await operator.start().ready;
  return operator;
}

describeReal('the recipes against accidents', () => {
  beforeAll(() => admin.installCrd(DATABASE));

  test('a protection label holds the cleanup until it is removed', async () => {
    const operator = await operate('A protection label');
    const kept = await operator.createAndDelete('kept', { [PROTECTED]: '' });
    await operator.goes(await operator.createAndDelete('plain'));
    await operator.says(kept, 'blocked: protected');
    expect(operator.cleaned).toEqual(['plain']);

    await admin.patch(kept, { metadata: { labels: null } });
    await operator.goes(kept);
    expect(operator.cleaned).toEqual(['plain', 'kept']);
  });

  test('a grace period holds the cleanup for an hour', async () => {
    const operator = await operate('A grace period');
    const database = await operator.createAndDelete('orders');
    const end = new Date(Date.parse(database.metadata.deletionTimestamp) + 3_600_000);
    await operator.says(database, `the cleanup starts at ${end.toISOString()}`);
    expect(operator.cleaned).toEqual([]);

    await operator.after(3_600_000, [database]);
    await operator.goes(database);
    expect(operator.cleaned).toEqual(['orders']);
  });

  test('the breaker lets one deletion through, holds eleven, and still holds the last ten', async () => {
    const operator = await operate(BREAKER);
    const single = await operator.createAndDelete('single');
    await operator.says(single, 'waiting a minute');
    await operator.after(60_000, [single]);
    await operator.goes(single);
    await until(() => operator.informer.list().length === 0);

    await operator.after(-60_000, []);
    const many = await Promise.all(Array.from({ length: 11 }, (_, n) => operator.createAndDelete(`db-${n}`)));
    await until(() => operator.informer.list().filter(library.isTerminating).length === 11);
    await operator.after(60_000, many);
    for (const database of many) await operator.says(database, 'too many deletions');

    const confirm = (database) => admin.patch(database, { metadata: { labels: { [CONFIRMED]: 'yes' } } });
    await confirm(many[0]);
    await until(() => operator.informer.list().length === 10);
    // The others are asked about again before the second confirmation is seen.
    await operator.after(0, many.slice(2));
    await confirm(many[1]);
    await operator.goes(many[1]);
    expect(operator.cleaned).toEqual(['single', 'db-0', 'db-1']);
  });

  test('the breaker takes no other value than "yes" for a confirmation', async () => {
    const operator = await operate(BREAKER);
    const database = await operator.createAndDelete('orders', { [CONFIRMED]: 'no' });
    await until(() => operator.cleaned.length > 0 || operator.reasons.get(database.metadata.uid));
    expect(operator.cleaned).toEqual([]);
    await operator.says(database, 'waiting a minute');
  });

  test.each([
    { when: 'after a restart', ledBefore: false },
    { when: 'in a new term as leader', ledBefore: true },
  ])('$when, the breaker counts only once every page is listed', async ({ ledBefore }) => {
    const { proxy, client } = await proxiedClient();
    const operator = await load(BREAKER, client);
    const { namespace } = operator;
    const all = await Promise.all(
      Array.from({ length: 60 }, (_, n) =>
        admin.create({ ...DATABASE, metadata: { namespace, name: `db-${100 + n}`, finalizers: [KEY] } }),
      ),
    );
    if (ledBefore) {
      const term = operator.start();
      await term.ready;
      await term.stop();
      operator.reasons.clear();
    }
    // The first page of 50 shows only five of the fifteen deletions.
    const onFirstPage = all.slice(0, 5);
    const deleted = [...onFirstPage, ...all.slice(50)];
    await Promise.all(deleted.map((database) => admin.delete(database)));
    await operator.after(60_000, []);

    // The first try fails, which resolves the watch's `start()` but not `loop.ready`.
    const secondPage = gate();
    proxy.intercept = ({ path }) => {
      if (path.includes('limit=') && operator.errors.length === 0) return { status: 403 };
      return path.includes('continue=') ? secondPage : undefined;
    };
    operator.start();
    await until(() => onFirstPage.every(({ metadata }) => operator.reasons.has(metadata.uid)));
    expect({ cleaned: operator.cleaned, errors: operator.errors.length }).toEqual({ cleaned: [], errors: 1 });

    secondPage.open();
    for (const database of deleted) await operator.says(database, 'too many deletions');
    expect(operator.cleaned).toEqual([]);
  });

  test('a paused object is replaced by a live copy, and its cleanup never runs', async () => {
    const operator = await operate('A protection label');
    const deleted = await operator.createAndDelete('orders', { [PROTECTED]: 'true' });
    await until(async () => (await admin.get(deleted)).metadata.annotations?.[`pending.${KEY}`]);
    const annotations = { [`catch-up.${KEY}`]: `pending ${deleted.metadata.uid}`, note: 'mine' };
    await admin.patch(deleted, { metadata: { annotations } });
    await operator.says(deleted, 'protected');

    const cwd = mkdtempSync(path.join(os.tmpdir(), 'accidents-'));
    afterTest(() => rmSync(cwd, { recursive: true }));
    writeFileSync(path.join(cwd, 'config'), admin.kubeconfig());
    const steps = blocksUnder(PAGE, 'Get an object back')[0].code.replaceAll(' database ', ' accident ');
    const kubectl = `kubectl() { "${findBinary('kubectl')}" -n ${operator.namespace} "$@"; }`;
    const env = { KUBECONFIG: path.join(cwd, 'config'), KUBECACHEDIR: cwd };
    await run('sh', ['-ec', `${kubectl}\n${steps}`], { cwd, env });

    // A later object's whole life shows that the loop has dealt with all of the above.
    await operator.goes(await operator.createAndDelete('later'));
    const { metadata, spec } = await admin.get(deleted);
    expect(metadata.uid).not.toBe(deleted.metadata.uid);
    expect({ deletedAt: metadata.deletionTimestamp, keys: metadata.finalizers, spec }).toEqual({
      keys: [KEY],
      spec: { sizeGb: 2 },
    });
    expect(metadata.annotations).toEqual({ note: 'mine' });
    expect(operator.cleaned).toEqual(['later']);
  });
});
