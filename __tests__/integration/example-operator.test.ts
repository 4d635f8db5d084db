import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { startProxy } from '../support/proxy';
import { admin, afterTest, describeReal } from '../support/real';
import { until } from '../support/until';

const ROOT = path.resolve(__dirname, '../..');
const EXAMPLE = path.join(ROOT, 'docs/examples/operator');
const BACKUP = 'backup.example.com/final-snapshot';
const STORAGE = 'storage.example.com/volume';
const DNS = 'dns.example.com/record';
const CATALOG = 'catalog.example.com/entry';
const CREDENTIALS = 'db.example.com/credentials';
const HOLD = 'db.example.com/in-use';
const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };
const EVENT = { apiVersion: 'v1', kind: 'Event' };
const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'database-operator', name: 'database-operator' },
};

const manifests = (file) => loadAll(readFileSync(path.join(EXAMPLE, file), 'utf8'));
const rules = manifests('rbac.yaml').flatMap((manifest) => manifest.rules ?? []);
const [SECRET, ORDERS] = manifests('orders.yaml');

/** The example as a process of its own. It has no environment, so it can reach only what it is given. */
function run(args) {
  const child = spawn(process.execPath, ['--import', 'tsx', path.join(EXAMPLE, 'main.ts'), ...args], {
    cwd: ROOT,
    env: {},
  });
  const operator = {
    stdout: '',
    stderr: '',
    closed: once(child, 'close'),
    leads: () => until(() => operator.stdout.includes('Leading.')),
    async readiness() {
      const [, port] = await until(() => /on port (\d+)/.exec(operator.stdout));
      const { path: probe } =
        manifests('deployment.yaml')[0].spec.template.spec.containers[0].readinessProbe.httpGet;
      return (await fetch(`http://127.0.0.1:${port}${probe}`)).status;
    },
    kill(signal) {
      child.kill(signal);
      return operator.closed;
    },
  };
  child.stdout.on('data', (chunk) => (operator.stdout += chunk));
  child.stderr.on('data', (chunk) => (operator.stderr += chunk));
  afterTest(() => operator.kill('SIGKILL'));
  return operator;
}

/** A namespace with the Secret, a cloud, and a proxy through which the operator logs in with this token. */
async function stage(token) {
  const namespace = await admin.namespace();
  const secret = await admin.create({ ...SECRET, metadata: { ...SECRET.metadata, namespace } });
  const folder = mkdtempSync(path.join(os.tmpdir(), 'example-operator-'));
  const proxy = await startProxy(admin);
  const kubeconfig = path.join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, admin.kubeconfig({ user: { token }, cluster: proxy.cluster }));
  afterTest(async () => {
    await proxy.close();
    rmSync(folder, { recursive: true });
    // The next test's operator watches every namespace.
    for (const database of await admin.list(DATABASE, namespace)) {
      await admin.setKeys(database, []);
      await admin.request('DELETE', await admin.pathOf(database));
    }
    await admin.request('DELETE', await admin.pathOf(LEASE));
  });
  const inCloud = (...names) => path.join(folder, ...names);
  return {
    namespace,
    proxy,
    secret,
    start: (leaseMs = 15_000) =>
      run(['--cloud', folder, '--kubeconfig', kubeconfig, '--port', '0', '--lease-ms', String(leaseMs)]),
    create: (name, sizeGb, more = {}) =>
      admin.create({ ...ORDERS, metadata: { namespace, name }, spec: { ...ORDERS.spec, sizeGb, ...more } }),
    ids: (service) => (existsSync(inCloud(service)) ? readdirSync(inCloud(service)).sort() : []),
    read: (service, { metadata }) => JSON.parse(readFileSync(inCloud(service, metadata.uid), 'utf8')),
    down: (service) => writeFileSync(inCloud(`${service}.down`), ''),
    up: (service) => rmSync(inCloud(`${service}.down`)),
    setToken: (text) => admin.patch(secret, { stringData: { token: text } }),
  };
}

function removes(key, { method, body }) {
  const ops = method === 'PATCH' && body.startsWith('[') ? JSON.parse(body) : [];
  const place = ops.find(({ op, value }) => op === 'test' && value === key)?.path;
  return ops.some(({ op, path }) => op === 'remove' && path === place);
}
const entryOf = ({ metadata }) =>
  admin.get({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'database-catalog', name: metadata.uid },
  });
const provisioned = (database) => until(() => entryOf(database));
const holds = (object, keys) => until(async () => String(await admin.keys(object)) === String(keys));
const gone = (object) => until(async () => !(await admin.get(object)));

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
    const { namespace, start, create, ids, down, up, setToken } = await stage(token);
    start();
    const orders = await create('orders', 1);
    await provisioned(orders);
    down('records');
    await admin.delete(orders);
    const reported = (reason) =>
      until(async () => (await admin.list(EVENT, namespace)).find(({ message }) => message.includes(reason)));

    await reported(`${DNS}: the records service is down`);
    await holds(orders, [CREDENTIALS, DNS]);
    await setToken('');
    expect((await reported(`${DNS}: the cloud needs a token`)).count).toBeGreaterThan(1);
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

  it.each([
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
        grant: 'create events',
        effect: 'cleans up, but writes no Event',
        check: async (staged) => expect(await eventsOnceRefused(staged, 'POST')).toEqual([]),
      },
      {
        grant: 'patch events',
        effect: 'cleans up, but updates no Event',
        check: async (staged) =>
          expect(await eventsOnceRefused(staged, 'PATCH')).toMatchObject([
            { message: `${DNS}: the records service is down` },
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

    for (const { grant, effect, instead = [], check } of losses) {
      it(`without "${grant}", ${effect}`, async () => {
        const rest = grants.filter(({ name }) => name !== grant).map(({ rule }) => rule);
        const staged = await stage(await admin.tokenWith([...rest, ...instead]));
        const orders = await staged.create('orders', 1);
        await check({ ...staged, orders, operator: staged.start() });
      });
    }
  });
});
