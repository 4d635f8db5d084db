import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadAllYaml } from '@kubernetes/client-node';
import { startProxy } from '../support/proxy';
import { admin, afterTest, describeReal } from '../support/real';
import { gate, until } from '../support/until';

const ROOT = path.resolve(__dirname, '../..');
const EXAMPLE = path.join(ROOT, 'docs/examples/operator');
const BACKUP = 'backup.example.com/final-snapshot';
const STORAGE = 'storage.example.com/volume';
const DNS = 'dns.example.com/record';
const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };
const EVENT = { apiVersion: 'v1', kind: 'Event' };

const manifests = (file) => loadAllYaml(readFileSync(path.join(EXAMPLE, file), 'utf8'));
const { rules } = manifests('rbac.yaml').find(({ kind }) => kind === 'ClusterRole');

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

/** A namespace, a cloud, and a proxy through which the operator logs in with this token. */
async function stage(token) {
  const namespace = await admin.namespace();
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
  });
  const inCloud = (...names) => path.join(folder, ...names);
  return {
    namespace,
    proxy,
    start: () => run(['--cloud', folder, '--kubeconfig', kubeconfig]),
    create: (name, sizeGb) =>
      admin.create({ ...manifests('orders.yaml')[0], metadata: { namespace, name }, spec: { sizeGb } }),
    ids: (service) => (existsSync(inCloud(service)) ? readdirSync(inCloud(service)).sort() : []),
    read: (service, { metadata }) => JSON.parse(readFileSync(inCloud(service, metadata.uid), 'utf8')),
    down: (service) => writeFileSync(inCloud(`${service}.down`), ''),
    up: (service) => rmSync(inCloud(`${service}.down`)),
  };
}

const removes = (key, { method, body }) =>
  method === 'PATCH' && JSON.parse(body).some((op) => op.op === 'test' && op.value === key);
const gone = (object) => until(async () => !(await admin.get(object)));

describeReal('the example operator', () => {
  let token;

  beforeAll(async () => {
    for (const manifest of [...manifests('crd.yaml'), ...manifests('rbac.yaml')])
      await admin.create(manifest);
    token = await admin.tokenFor('database-operator', 'database-operator');
    const as = { authorization: `Bearer ${token}` };
    const databases = await admin.pathOf(DATABASE);
    await until(async () => (await admin.request('GET', databases, undefined, as)).status === 200);
  });

  it('finishes deleting a namespace after a SIGKILL in mid-cleanup, in order and with nothing leaked', async () => {
    const { namespace, proxy, start, create, ids, read } = await stage(token);
    const first = start();
    const [copying, copied, wiped] = [
      await create('copying', 3),
      await create('copied', 1),
      await create('wiped', 1),
    ];
    const all = [copying, copied, wiped];
    const uids = (databases) => databases.map(({ metadata }) => metadata.uid).sort();
    await until(() => ids('records').length === 3);
    expect(ids('volumes')).toEqual(uids(all));

    // Each Database is caught at another point, with work done in the cloud that the server never hears of.
    const caught = new Set();
    proxy.intercept = (request) => {
      const name = /\/databases\/(\w+)/.exec(request.path)?.[1];
      const key = { copying: DNS, copied: BACKUP, wiped: STORAGE }[name];
      if (!key || !removes(key, request)) return undefined;
      caught.add(name);
      return 'stall';
    };
    const doomed = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
    await admin.delete(doomed);
    await until(() => caught.size === 3);
    expect(await first.kill('SIGKILL')).toEqual([null, 'SIGKILL']);

    expect(read('snapshots', copying)).toEqual({ copiedGb: 1 });
    // A whole snapshot is not enough: the volume stays until the removal of the backup's key is stored.
    expect(read('snapshots', copied)).toEqual({ copiedGb: 1 });
    expect(ids('volumes')).toEqual(uids([copying, copied]));
    expect(await Promise.all(all.map(admin.keys))).toEqual([
      [STORAGE, DNS, BACKUP],
      [STORAGE, DNS, BACKUP],
      [STORAGE],
    ]);
    expect((await admin.get(doomed)).status.phase).toBe('Terminating');

    proxy.intercept = undefined;
    const second = start();
    await gone(doomed);
    expect([ids('volumes'), ids('records')]).toEqual([[], []]);
    // A snapshot can grow only while its volume exists.
    expect(all.map((database) => read('snapshots', database).copiedGb)).toEqual([3, 1, 1]);
    expect(proxy.all.filter(({ status }) => status === 403)).toEqual([]);
    expect(first.stderr + second.stderr).toBe('');
  });

  it('reports an outage in an Event that counts its repeats, and finishes after it', async () => {
    const { namespace, start, create, ids, down, up } = await stage(token);
    start();
    const orders = await create('orders', 1);
    await until(() => ids('records').length === 1);
    down('records');
    await admin.delete(orders);

    const event = await until(async () =>
      (await admin.list(EVENT, namespace)).find(({ count }) => count > 1),
    );
    expect(event).toMatchObject({ reason: 'CleanupFailed', message: `${DNS}: the records service is down` });
    expect(await admin.keys(orders)).toEqual([DNS]);
    up('records');
    await gone(orders);
    expect(ids('records')).toEqual([]);
  });

  it('finishes the cleanup in flight on SIGTERM, and exits with 0', async () => {
    const { proxy, start, create, ids } = await stage(token);
    const operator = start();
    const orders = await create('orders', 1);
    await until(() => ids('records').length === 1);
    const [reached, released] = [gate(), gate()];
    proxy.once(
      (request) => removes(BACKUP, request),
      () => (reached.open(), released),
    );
    await admin.delete(orders);
    await reached;

    const closed = operator.kill('SIGTERM');
    await until(() => operator.stdout.includes('Stopping.'));
    released.open();
    expect(await closed).toEqual([0, null]);
    expect(await admin.get(orders)).toBeUndefined();
    expect(ids('volumes')).toEqual([]);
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

    async function deleteProvisioned({ ids, orders, down }, outage?) {
      await until(() => ids('records').length === 1);
      if (outage) down(outage);
      await admin.delete(orders);
    }

    async function eventsOnceRefused(staged, method) {
      await deleteProvisioned(staged, 'records');
      const refused = (request) =>
        request.method === method && request.path.includes('/events') && request.status === 403;
      await until(() => staged.proxy.requests.some(refused));
      staged.up('records');
      await gone(staged.orders);
      return admin.list(EVENT, staged.namespace);
    }

    const losses = [
      {
        grant: 'list databases',
        effect: 'sees no Database',
        async check({ operator, orders }) {
          await says(
            operator,
            'the watch: the API server answered 403 Forbidden for databases. Grant "list"',
          );
          expect(await admin.keys(orders)).toEqual([]);
        },
      },
      {
        grant: 'watch databases',
        effect: 'misses a deletion',
        async check(staged) {
          await deleteProvisioned(staged);
          const watches = () => staged.proxy.requests.filter(({ status }) => status === 403).length;
          const before = watches();
          await until(() => watches() > before);
          await says(staged.operator, 'the watch: Forbidden');
          expect(await admin.keys(staged.orders)).toHaveLength(3);
        },
      },
      {
        grant: 'get databases',
        effect: 'runs no cleanup',
        async check(staged) {
          await deleteProvisioned(staged);
          await says(staged.operator, 'Grant the verb "get" on "databases"');
          expect(staged.ids('records')).toHaveLength(1);
        },
      },
      {
        grant: 'patch databases',
        effect: 'stores no key and provisions nothing, even with every verb on databases/finalizers',
        instead: [{ apiGroups: ['db.example.com'], resources: ['databases/finalizers'], verbs: ['*'] }],
        async check({ operator, orders, ids }) {
          await says(operator, 'Grant the verb "patch" on "databases"');
          expect([await admin.keys(orders), ids('volumes')]).toEqual([[], []]);
        },
      },
      {
        grant: 'patch databases/status',
        effect: 'keeps the key of the handler that sets status',
        async check(staged) {
          await deleteProvisioned(staged);
          await says(staged.operator, 'Grant the verb "patch" on "databases/status"');
          expect(await admin.keys(staged.orders)).toEqual([STORAGE, BACKUP]);
        },
      },
      {
        grant: 'create events',
        effect: 'cleans up, but writes no Event',
        check: async (staged) => expect(await eventsOnceRefused(staged, 'POST')).toEqual([]),
      },
      {
        grant: 'patch events',
        effect: 'cleans up, but counts no repeat',
        check: async (staged) =>
          expect(await eventsOnceRefused(staged, 'PATCH')).toMatchObject([{ count: 1 }]),
      },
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
