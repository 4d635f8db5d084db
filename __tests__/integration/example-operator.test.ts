import { readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { admin, describeReal, realClient } from '../support/real';
import { parseMarkdown, ROOT } from '../support/snippets';
import { until } from '../support/until';
import {
  BACKUP,
  CATALOG,
  CREDENTIALS,
  DATABASE,
  DNS,
  entryOf,
  EVENT,
  gone,
  HOLD,
  holds,
  LEASE,
  manifests,
  provisioned,
  removes,
  rules,
  run,
  runSnippet,
  stage,
  STORAGE,
  UNBUNDLED,
} from './example-operator-support';

const AUDIT_OFTEN = [15_000, '--audit-ms', '100'];

describeReal('the example operator', () => {
  let token;

  beforeAll(async () => {
    for (const manifest of ['crd.yaml', 'rbac.yaml', 'deployment.yaml'].flatMap(manifests))
      await admin.create(manifest);
    token = await admin.tokenFor('database-operator', 'database-operator');
    const as = { authorization: `Bearer ${token}` };
    const databases = await admin.pathOf(DATABASE);
    await until(async () => (await admin.request('GET', databases, undefined, as)).status === 200);
  });

  it('finishes deleting a namespace when the leader is killed in mid-cleanup, with nothing leaked', async () => {
    const { namespace, secret, proxy, start, create, ids, read } = await stage(token);
    const leader = start(9000);
    await leader.leads();
    const standby = start(9000);
    const doomed = [await create('copying', 4), await create('copied', 1), await create('wiped', 1)];
    const [copying, copied, wiped] = doomed;
    const kept = await create('kept', 1, { deletionPolicy: 'Retain', backup: false });
    const uids = (databases) => databases.map(({ metadata }) => metadata.uid).sort();
    await Promise.all([...doomed, kept].map(provisioned));
    expect(ids('volumes')).toEqual(uids([...doomed, kept]));
    await until(async () => (await standby.readiness()) === 200);
    expect(await leader.readiness()).toBe(200);

    // Each Database is caught at another point, with work done in the cloud that the server never hears of.
    const caught = new Set();
    proxy.intercept = (request) => {
      const name = /\/databases\/(\w+)/.exec(request.path)?.[1];
      const key = { copying: DNS, copied: BACKUP, wiped: STORAGE }[name];
      if (!key || !removes(key, request)) return undefined;
      caught.add(name);
      return 'stall';
    };
    const whole = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
    await admin.delete(whole);
    await until(async () => caught.size === 3 && (await admin.get(secret)).metadata.deletionTimestamp);
    expect(standby.stdout).not.toContain('Leading.');
    expect(await leader.kill('SIGKILL')).toEqual([null, 'SIGKILL']);

    // A whole snapshot is not enough: the volume stays until the removal of the backup's key is stored.
    expect(read('snapshots', copied)).toEqual({ copiedGb: 1 });
    expect(ids('volumes')).toEqual(uids([copying, copied, kept]));
    expect(await admin.keys(wiped)).toEqual(expect.arrayContaining([CREDENTIALS, STORAGE]));
    expect(await admin.keys(secret)).toEqual([HOLD]);

    proxy.intercept = undefined;
    // The namespace controller backs off while it waits.
    await until(async () => !(await admin.get(whole)), 180_000);
    expect([ids('volumes'), ids('records')]).toEqual([uids([kept]), uids([kept])]);
    // A snapshot can grow only while its volume exists.
    expect(doomed.map((database) => read('snapshots', database).copiedGb)).toEqual([4, 1, 1]);
    expect(await Promise.all(doomed.map(entryOf))).toEqual([undefined, undefined, undefined]);
    expect((await entryOf(kept)).metadata.labels).toBeUndefined();
    expect(proxy.all.filter(({ status }) => status === 403)).toEqual([]);
    expect(standby.stdout).toContain('Leading.');
  }, 300_000);

  it('reports an outage in an Event, updates it when the reason changes, and finishes after it', async () => {
    const { namespace, start, create, ids, down, up, setToken } = await stage(token, UNBUNDLED);
    const operator = start();
    const orders = await create('orders', 1);
    await provisioned(orders);
    down('records');
    await admin.delete(orders);
    const reported = (reason) =>
      until(async () => (await admin.list(EVENT, namespace)).find(({ message }) => message.includes(reason)));

    await reported(`${DNS}: Error (code ServiceUnavailable)`);
    await until(() => operator.stderr.includes('the records service is down'));
    await holds(orders, [CREDENTIALS, DNS]);
    await setToken('');
    expect((await reported(`${DNS}: Error (code MissingToken)`)).count).toBeGreaterThan(1);
    await setToken('new');
    up('records');
    await gone(orders);
    expect(ids('records')).toEqual([]);
  });

  // The Lease lasts an hour, so the second replica can start only if the first has released it.
  it('exits on SIGTERM though a request of its own is unanswered, and hands over its Lease', async () => {
    const { proxy, start, create, ids } = await stage(token);
    const leader = start(3_600_000);
    const orders = await create('orders', 1);
    await provisioned(orders);
    let stalled = false;
    proxy.intercept = ({ path }) => (path.includes('/secrets/') ? ((stalled = true), 'stall') : undefined);
    await admin.delete(orders);
    await until(() => stalled);
    expect(await leader.kill('SIGTERM')).toEqual([0, null]);
    expect([ids('volumes').length, leader.stderr]).toEqual([1, '']);

    proxy.intercept = undefined;
    start();
    await gone(orders);
    expect(ids('volumes')).toEqual([]);
  });

  it('is not ready while its first list is unanswered, and exits on SIGTERM', async () => {
    const { proxy, start } = await stage(token);
    proxy.intercept = ({ discovery }) => (discovery ? undefined : 'stall');
    const operator = start();
    await until(() => proxy.requests.length > 0);
    expect(await operator.readiness()).toBe(503);
    expect(await operator.kill('SIGTERM')).toEqual([0, null]);
    expect(operator.stderr).toBe('');
  });

  describe("by the manual's steps", () => {
    const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
    const check = async () => (await runSnippet('docs/accidents.md', 'dryRun', realClient())).printed;
    const force = async (object) => {
      await admin.setKeys(object, []);
      await admin.delete(object);
    };
    const restore = ({ metadata: { namespace, name, labels, annotations, finalizers }, ...rest }) =>
      admin.create({ ...rest, metadata: { namespace, name, labels, annotations, finalizers } });

    // The steps are about every entry in the catalog, and earlier tests leave some.
    beforeEach(async () => {
      for (const entry of await admin.list(CONFIG_MAP, 'database-catalog'))
        await admin.delete({ ...CONFIG_MAP, ...entry });
    });

    it('is restored with new uids, in any order, and each Database finds its volume and its entry', async () => {
      const { secret, start, create, ids, read } = await stage(token);
      const before = start();
      const originals = [await create('first', 1), await create('second', 2)];
      const entries = await Promise.all(originals.map(provisioned));
      const [first, second, login] = await Promise.all([...originals, secret].map(admin.get));
      const volumes = ids('volumes');
      await before.kill('SIGTERM');
      for (const object of [first, second, login, ...entries]) await force(object);

      const restored = [await restore(first)];
      const restoredEntries = [await restore(entries[0]), await restore(entries[1])];
      await expect(check()).rejects.toThrow(`would delete them: database-catalog/${second.metadata.uid}`);
      restored.push(await restore(second));
      await restore(login);
      expect(await check()).toEqual(['Unclaimed children: 2']);

      start(...AUDIT_OFTEN);
      await until(async () => (await check())[0] === 'Unclaimed children: 0');
      const uidOf = ({ metadata }) => metadata.uid;
      expect({
        volumes: ids('volumes'),
        tags: originals.map((database) => read('volumes', database).tags.uid),
        entries: (await admin.list(CONFIG_MAP, 'database-catalog')).map(uidOf).sort(),
      }).toEqual({ volumes, tags: restored.map(uidOf), entries: restoredEntries.map(uidOf).sort() });

      for (const object of [secret, ...restored]) await admin.delete(object);
      for (const object of [secret, ...restored, ...entries]) await gone(object);
      expect({ volumes: ids('volumes'), records: ids('records') }).toEqual({ volumes: [], records: [] });
    });

    it('is uninstalled without cleanup, leaves nothing on any object, and deletes nothing after a reinstall', async () => {
      const { namespace, secret, start, create, ids, down, up } = await stage(token);
      const before = start();
      const [live, stuck] = [await create('live', 1), await create('stuck', 900, { backup: false })];
      const entries = await Promise.all([live, stuck].map(provisioned));
      // A slow backup that is catching up, and another team's key, leave every kind of record on an object that stays.
      await before.kill('SIGTERM');
      const rival = 'rival.example.com/hold';
      await admin.patch(stuck, {
        metadata: { finalizers: [...(await admin.keys(stuck)), rival] },
        spec: { backup: true },
      });
      await admin.delete(stuck);
      down('records');
      const during = start();
      const annotations = async (object) => Object.keys((await admin.get(object)).metadata.annotations ?? {});
      const records = [`catch-up.${BACKUP}`, `pending.${DNS}`, `needs.${HOLD}`];
      await until(
        async () => (await annotations(stuck)).filter((name) => records.includes(name)).length === 3,
      );
      await gone(entries[1]);

      await during.kill('SIGTERM');
      const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, 'docs/rbac.md'), 'utf8'));
      const role = load(blocks.find(({ code }) => code.includes('name: database-uninstall')).code);
      await runSnippet(
        'docs/upgrading.md',
        'unmarkAll',
        realClient({ user: { token: await admin.tokenWith(role.rules) } }),
      );
      const left = async (object) => ({
        keys: await admin.keys(object),
        labels: (await admin.get(object)).metadata.labels,
        annotations: await annotations(object),
      });
      expect(await Promise.all([live, stuck, secret, entries[0]].map(left))).toEqual([
        { keys: [], annotations: ['db.example.com/id'] },
        { keys: [rival], annotations: ['db.example.com/id'] },
        { keys: [], annotations: [] },
        { keys: [], annotations: [] },
      ]);

      await admin.setKeys(stuck, []);
      const [crd] = manifests('crd.yaml');
      await admin.delete(crd);
      await gone(crd);
      await admin.create(crd);
      await until(() => admin.list(DATABASE, namespace).catch(() => undefined));
      up('records');
      const after = start(...AUDIT_OFTEN);
      // The audit prints only once its sweeps are over.
      await until(() =>
        after.stderr.includes(`volume ${live.metadata.uid} of Database ${namespace}/live has leaked`),
      );
      expect({ entry: (await entryOf(live))?.metadata.uid, volumes: ids('volumes').length }).toEqual({
        entry: entries[0].metadata.uid,
        volumes: 2,
      });
    });
  });

  it.each([
    [['--cloud', 'unused', '--audit-ms', '5m'], /--audit-ms takes milliseconds/],
    [[], /Pass --cloud FOLDER/],
    [['--cloud', 'unused'], /not a Pod, so pass --kubeconfig FILE/],
    [['--cloud', 'unused', '--kubeconfig', 'missing.yaml'], /no such file.*missing\.yaml/],
  ])('refuses to start with the arguments %j', async (args, message) => {
    const operator = run(args);
    expect(await operator.closed).toEqual([1, null]);
    expect(operator.stderr).toMatch(message);
  });

  describe('with one grant taken from its role', () => {
    const says = (operator, text) => until(() => operator.stderr.includes(text));

    async function deleteProvisioned({ orders, down }, outage?) {
      await provisioned(orders);
      if (outage) down(outage);
      await admin.delete(orders);
    }

    async function eventsOnceRefused(staged, method) {
      await deleteProvisioned(staged, 'records');
      const isRefused = (request) =>
        request.method === method && request.path.includes('/events') && request.status === 403;
      // An Event is patched only when its reason changes.
      await holds(staged.orders, [CREDENTIALS, DNS]);
      await until(() => staged.proxy.requests.some(({ path }) => path.includes('/events')));
      await staged.setToken('');
      await until(() => staged.proxy.requests.some(isRefused));
      await staged.setToken('new');
      staged.up('records');
      await gone(staged.orders);
      return admin.list(EVENT, staged.namespace);
    }

    /** The operator names the verb. `left` checks what the refusal must not have cost. */
    const refused = (grant, effect, { deleted = false, left }) => ({
      grant,
      effect,
      async check(staged) {
        const [verb, resource] = grant.split(' ');
        if (deleted) await deleteProvisioned(staged);
        await until(() => new RegExp(`Grant.*"${verb}".* on "${resource}"`).test(staged.operator.stderr));
        await left(staged);
      },
    });
    const nothingMade = ({ ids }) => expect(ids('volumes')).toEqual([]);
    const keeps =
      (key) =>
      async ({ orders }) =>
        expect(await admin.keys(orders)).toContain(key);
    /** For the requests that go through client-node, whose errors name no verb. */
    const forbidden = (grant, effect, left) => ({
      grant,
      effect,
      async check(staged) {
        await says(staged.operator, 'the API server answered 403');
        await left(staged);
      },
    });
    const noEntry = async ({ orders }) => expect(await entryOf(orders)).toBeUndefined();

    const losses = [
      refused('list databases', 'is never ready', {
        left: async ({ operator }) => expect(await operator.readiness()).toBe(503),
      }),
      refused('watch databases', 'works only from its list', { left: ({ orders }) => provisioned(orders) }),
      refused('get databases', 'provisions nothing', { left: nothingMade }),
      {
        ...refused('patch databases', 'provisions nothing, even with every verb on databases/finalizers', {
          left: nothingMade,
        }),
        instead: [{ apiGroups: ['db.example.com'], resources: ['databases/finalizers'], verbs: ['*'] }],
      },
      refused('update databases', 'keeps the last key', { deleted: true, left: keeps(CREDENTIALS) }),
      forbidden('patch databases/status', 'provisions nothing', nothingMade),
      refused('get secrets', 'provisions nothing', { left: nothingMade }),
      refused('patch secrets', 'provisions nothing', { left: nothingMade }),
      {
        grant: 'update secrets',
        effect: 'cannot let go of a deleted Secret',
        async check(staged) {
          await provisioned(staged.orders);
          await admin.delete(staged.secret);
          await admin.delete(staged.orders);
          await says(staged.operator, '"update" on "secrets"');
          expect(await admin.keys(staged.secret)).toEqual([HOLD]);
        },
      },
      {
        ...refused('list secrets', 'cannot sweep its holds', { left: ({ orders }) => provisioned(orders) }),
        args: AUDIT_OFTEN,
      },
      {
        grant: 'create events',
        effect: 'cleans up, but writes no Event',
        check: async (staged) => expect(await eventsOnceRefused(staged, 'POST')).toEqual([]),
      },
      {
        grant: 'patch events',
        effect: 'cleans up, but updates no Event',
        check: async (staged) =>
          expect(await eventsOnceRefused(staged, 'PATCH')).toMatchObject([
            { message: expect.stringContaining(`${DNS}: Error (code ServiceUnavailable)`) },
          ]),
      },
      refused('create leases', 'never leads', { left: nothingMade }),
      refused('get leases', 'never leads', { left: nothingMade }),
      refused('update leases', 'cannot renew', {
        async left() {
          const { spec } = await admin.get(LEASE);
          expect(spec.renewTime).toBe(spec.acquireTime);
        },
      }),
      forbidden('patch configmaps', 'makes no entry', noEntry),
      forbidden('create configmaps', 'makes no entry', noEntry),
      refused('list configmaps', "keeps the catalog's key", { deleted: true, left: keeps(CATALOG) }),
      refused('delete configmaps', "keeps the catalog's key", { deleted: true, left: keeps(CATALOG) }),
    ];

    const grants = rules.flatMap(({ apiGroups, resources, verbs }) =>
      resources.flatMap((resource) =>
        verbs.map((verb) => ({
          name: `${verb} ${resource}`,
          rule: { apiGroups, resources: [resource], verbs: [verb] },
        })),
      ),
    );

    it('has a known loss for every grant in rbac.yaml', () => {
      expect(grants.map(({ name }) => name)).toEqual(losses.map(({ grant }) => grant));
    });

    for (const { grant, effect, instead = [], args = [], check } of losses) {
      it(`without "${grant}", ${effect}`, async () => {
        const rest = grants.filter(({ name }) => name !== grant).map(({ rule }) => rule);
        const staged = await stage(await admin.tokenWith([...rest, ...instead]));
        const orders = await staged.create('orders', 1);
        await check({ ...staged, orders, operator: staged.start(...args) });
      });
    }
  });
});
