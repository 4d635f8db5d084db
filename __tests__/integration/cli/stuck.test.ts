import { GADGET, unique, WIDGET } from '../../support/admin';
import { inParallel } from '../../bench/measure';
import { admin, describeReal } from '../../support/real';
import { until } from '../../support/until';
import {
  A,
  B,
  CONFIG_MAP,
  json,
  namespaceNamed,
  oneLine,
  paste,
  proxied,
  run,
  start,
  stuckObject,
} from './command';
import { newController } from './staging';

describeReal('stuck', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const names = ({ items }) => items.map(({ name }) => name);

  it('says so when the namespace does not exist', async () => {
    expect((await run(['stuck', '-n', `${namespace}-typo`])).stderr).toContain('-typo does not exist');
    expect((await run(['stuck', '-n', namespace])).stderr).not.toContain('does not exist');
  });

  it('takes `all` for every kind, and points to `why` for one object', async () => {
    await stuckObject(CONFIG_MAP, { namespace, name: 'held' });
    expect(names(await json(['stuck', 'all', '-n', namespace]))).toEqual(['held']);
    expect(await run(['stuck', 'cm/held'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('why'),
    });
  });

  it('lists terminating objects oldest first, with who added each key and why it stays', async () => {
    await admin.create({ ...CONFIG_MAP, metadata: { namespace, name: 'live', finalizers: [A] } });
    const annotations = { [`pending.${A}`]: 'waiting: 3 objects left' };
    const widget = await admin.create({ ...WIDGET, metadata: { namespace, name: 'z-old', annotations } });
    await admin.patch(widget, { metadata: { finalizers: [A] } }, '?fieldManager=storage');
    await admin.patch(widget, { metadata: { finalizers: [A, B] } }, '?fieldManager=dns');
    const { uid, deletionTimestamp } = (await admin.delete(widget)).metadata;
    await until(() => Date.now() > Date.parse(deletionTimestamp) + 1100);
    await stuckObject(CONFIG_MAP, { namespace, name: 'a-new' });

    const finalizers = [
      { key: A, manager: 'storage', reason: 'waiting: 3 objects left' },
      { key: B, manager: 'dns', reason: null },
    ];
    expect((await json(['stuck', '-n', namespace])).items).toEqual([
      { ...WIDGET, namespace, name: 'z-old', uid, deletionTimestamp, finalizers },
      expect.objectContaining({ ...CONFIG_MAP, name: 'a-new' }),
    ]);
    const { stdout } = await run([`-n=${namespace}`, 'stuck']);
    expect(
      stdout
        .split('\n')
        .slice(0, 3)
        .map((row) => row.split(/ {3,}/)),
    ).toEqual([
      ['NAME', 'AGE', 'KEY', 'MANAGER', 'REASON'],
      [
        'widget.test.example.com/z-old',
        expect.stringMatching(/^\d+[sm]/),
        A,
        'storage',
        'waiting: 3 objects left',
      ],
      ['widget.test.example.com/z-old', expect.any(String), B, 'dns', '-'],
    ]);
  });

  it("looks in the context's namespace, and with -A everywhere and at cluster-scoped kinds", async () => {
    const all = [
      await stuckObject(CONFIG_MAP, { namespace }),
      await stuckObject(CONFIG_MAP, { namespace: await admin.namespace() }),
      await stuckObject(GADGET, {}),
    ].map(({ metadata }) => metadata.name);
    const config = JSON.parse(admin.kubeconfig());
    config.contexts[0].context.namespace = namespace;
    const options = { config: JSON.stringify(config) };
    expect(names(await json(['stuck'], options))).toEqual([all[0]]);
    expect(names(await json(['stuck', '-A'], options))).toEqual(expect.arrayContaining(all));
  });

  it('lists an object once when two groups serve it', async () => {
    const event = { apiVersion: 'v1', kind: 'Event', involvedObject: { namespace } };
    await stuckObject(event, { namespace, name: 'twice' });
    expect(names(await json(['stuck', '-n', namespace]))).toEqual(['twice']);
    expect(names(await json(['stuck', 'events,events.events.k8s.io', '-n', namespace]))).toEqual(['twice']);
  });

  it("shows a namespace's own key, and points from its objects to it", async () => {
    await stuckObject(CONFIG_MAP, { namespace });
    await admin.delete(namespaceNamed(namespace));
    await until(async () => JSON.stringify((await admin.get(namespaceNamed(namespace))).status).includes(A));
    const own = ['-l', `kubernetes.io/metadata.name=${namespace}`];
    expect((await run(['stuck', 'ns', ...own])).stdout).toMatch(new RegExp(`kubernetes .*remaining: ${A}`));
    const { items } = await json(['stuck', 'NS']);
    expect(items.find(({ name }) => name === namespace).finalizers).toMatchObject([{ key: 'kubernetes' }]);
    expect((await run(['stuck', 'cm', '-n', namespace])).stderr).toContain(`why namespace/${namespace}`);
  });

  it('reads metadata alone but for Events, a page at a time', async () => {
    const create = (_, index) => admin.create({ ...CONFIG_MAP, metadata: { namespace, name: `a-${index}` } });
    await inParallel(Array.from({ length: 501 }), 8, create);
    await stuckObject(CONFIG_MAP, { namespace, name: 'z-last' });
    const { proxy, config } = await proxied();
    expect(names(await json(['stuck', '-n', namespace], { config }))).toEqual(['z-last']);
    expect(proxy.requests.filter(({ path }) => path.includes('/configmaps?'))).toHaveLength(2);
    const whole = proxy.requests.filter(({ headers }) => !headers.accept.includes('PartialObjectMetadata'));
    expect(whole.map(({ path }) => path)).toEqual([
      expect.stringMatching(/\/events\?fieldSelector=involvedObject.kind/),
    ]);
    expect(
      proxy.all
        .filter(({ discovery }) => discovery)
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['/api', '/apis', '/api/v1'].sort());
  });

  it('finds the same on a server without aggregated discovery', async () => {
    await stuckObject(WIDGET, { namespace });
    await stuckObject(CONFIG_MAP, { namespace });
    const { proxy, config } = await proxied();
    proxy.intercept = ({ discovery, headers }) => void (discovery && (headers.accept = 'application/json'));
    const { items } = await json(['stuck', '-n', namespace], { config });
    expect(items).toHaveLength(2);
    expect(items).toEqual((await json(['stuck', '-n', namespace])).items);
    expect(proxy.all.map(({ path }) => path)).toContain('/apis/apps/v1');
  });

  it('reports the kinds that it may not list, and carries on', async () => {
    await stuckObject(CONFIG_MAP, { namespace, name: 'seen' });
    const token = await admin.tokenWith([{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]);
    const config = admin.kubeconfig({ user: { token } });
    const result = await json(['stuck', '-n', namespace], { config });
    expect(names(result)).toEqual(['seen']);
    expect(result.errors).toContainEqual({
      apiVersion: 'v1',
      kind: 'Secret',
      code: 'FORBIDDEN',
      message: expect.stringContaining('"list" on "secrets"'),
    });
    expect(await run(['stuck', '-n', namespace], { config })).toEqual({
      code: 0,
      stdout: expect.stringContaining('configmap/seen'),
      stderr: expect.stringMatching(/^warning: You may not list \d+ kinds/m),
    });
  });

  it('fails when it can list nothing', async () => {
    const config = admin.kubeconfig({ user: { token: await admin.tokenWith([]) } });
    expect(oneLine(await run(['stuck', '-n', namespace], { config }))).toContain('No kind could be listed');
  });

  it('carries on past a kind whose list fails or hangs', async () => {
    await stuckObject(CONFIG_MAP, { namespace, name: 'seen' });
    const { proxy, config } = await proxied();
    proxy.intercept = ({ path }) =>
      path.includes('/secrets') ? { status: 503 } : path.includes('/pods') ? 'stall' : undefined;
    const result = await json(['stuck', 'cm,secrets,pods', '-n', namespace, '--request-timeout=5s'], {
      config,
    });
    expect(names(result)).toEqual(['seen']);
    expect(result.errors).toMatchObject([
      { kind: 'Secret', code: 'SERVER_ERROR' },
      { kind: 'Pod', code: 'TIMEOUT', message: expect.stringContaining('raise --request-timeout') },
    ]);
  });

  it('counts a Namespace whose spec cannot be read among the errors, since that hides its key', async () => {
    await stuckObject(CONFIG_MAP, { namespace });
    await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const token = await admin.tokenWith([{ apiGroups: [''], resources: ['namespaces'], verbs: ['list'] }]);
    const args = ['stuck', 'ns', '-l', `kubernetes.io/metadata.name=${namespace}`, '--key', 'kubernetes'];
    const { errors } = await json(args, { config: admin.kubeconfig({ user: { token } }) });
    expect(errors).toMatchObject([{ kind: 'Namespace', code: 'FORBIDDEN' }]);
  });

  it('says on standard error that nothing is terminating', async () => {
    expect(await run(['stuck', 'cm', '-n', namespace])).toEqual({
      code: 0,
      stdout: '',
      stderr: `Nothing is terminating in namespace ${namespace}. -A looks everywhere.\n`,
    });
    expect(await json(['stuck', 'cm', '-n', namespace])).toEqual({ items: [], errors: [] });
  });

  it('shows progress on a terminal, and clears it', async () => {
    const { stderr } = await run(['stuck', '-n', namespace, '-ojson'], { terminal: true });
    expect(stderr).toMatch(/Scanned \d+ of \d+ kinds/);
    expect(stderr.endsWith('\r\x1b[K')).toBe(true);
  });

  it('ends quietly when its reader has gone', async () => {
    await stuckObject(CONFIG_MAP, { namespace });
    const { child, done } = start(['stuck', 'cm', '-n', namespace]);
    child.stdout.destroy();
    expect(await done).toMatchObject({ code: 0, stderr: '' });
  });

  it('lets no control character in a name or a reason reach the terminal', async () => {
    const odd = '\x1b[2J\x9b\u202e\x7f\r';
    const name = `${unique()}${odd}`;
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role' };
    await stuckObject(role, { namespace, name, annotations: { [`pending.${A}`]: `a${odd}\nb` } });
    for (const args of [
      ['stuck', 'roles'],
      ['stuck', 'roles', '-o', 'json'],
      ['why', `role/${name}`],
      ['why', `role/${name}`, '-o', 'json'],
      ['remove', `role/${name}`, '--key', A, '--dry-run'],
      ['remove', `role/${name}`, '--key', odd],
      [`--${odd}`],
    ]) {
      const { stdout, stderr } = await run([...args, '-n', namespace]);
      expect(stdout + stderr).toContain('[2J');
      expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
    const { items } = await json(['stuck', 'roles', '-n', namespace]);
    expect(items).toMatchObject([{ name, finalizers: [{ reason: `a${odd}\nb` }] }]);
  });

  it('prints no name or command that could reach another object', async () => {
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role' };
    const controller = newController();
    const [odd, other] = await Promise.all(
      ["a\nb'", "a b'"].map((name) => admin.create({ ...role, metadata: { namespace, name } })),
    );
    await admin.delete(await admin.setKeys(odd, [controller.key]));
    expect((await run(['stuck', 'roles', '-n', namespace, '-o', 'name'])).stdout).toBe(
      "role.rbac.authorization.k8s.io/a%0ab'\n",
    );
    await admin.patch(odd, { metadata: { annotations: { paused: 'true' } } });
    await admin.patch(other, { metadata: { annotations: { paused: 'true' } } });
    const { stdout } = await run(['why', `role/${odd.metadata.name}`, '-n', namespace]);
    await paste(/kubectl annotate .*/.exec(stdout)[0]);
    const marks = async (object) => (await admin.get(object)).metadata.annotations;
    expect({ odd: await marks(odd), other: await marks(other) }).toEqual({ other: { paused: 'true' } });
  });

  it('narrows the list by key, label and age, and prints names or an exit code for scripts', async () => {
    await stuckObject(CONFIG_MAP, { namespace, name: 'a', labels: { app: 'shop' } });
    const { metadata } = await stuckObject(WIDGET, { namespace, name: 'b', finalizers: [B] });
    await until(() => Date.now() > Date.parse(metadata.deletionTimestamp) + 1000);
    const names = async (...flags) => {
      const { code, stdout } = await run(['stuck', 'cm,widgets', '-n', namespace, '-o', 'name', ...flags]);
      return [code, stdout];
    };
    expect(await names('--key', B)).toEqual([0, 'widget.test.example.com/b\n']);
    expect(await names('-l', 'app=shop', '--older-than', '1s', '--exit-code')).toEqual([3, 'configmap/a\n']);
    expect(await names('--older-than', '1h', '--exit-code')).toEqual([0, '']);
    expect(oneLine(await run(['stuck', '-l', 'a in b']))).toContain('refused the selector');
  });

  it('sums up by key', async () => {
    const key = `${unique()}.example.com/x`;
    await stuckObject(CONFIG_MAP, { namespace, finalizers: [key, A] });
    await stuckObject(WIDGET, { namespace: await admin.namespace(), finalizers: [key] });
    const args = ['stuck', 'cm,widgets', '-A', '--summary', '--key', key];
    expect((await run(args)).stdout).toMatch(
      new RegExp(`^KEY +OBJECTS +NAMESPACES +OLDEST +CONTROLLER\n${key} +2 +2 +\\w+ +unknown: .*\n$`),
    );
    expect((await json(args)).keys).toMatchObject([
      { key, objects: 2, namespaces: 2, controller: { verdict: 'unknown' } },
    ]);
  });

  it.each([80, 100])('fits %d columns with every word, as do why and remove', async (width) => {
    const reason = `failed: ${'the provider says that the account is closed, '.repeat(4)}sorry`;
    await stuckObject(WIDGET, { namespace, name: 'w', annotations: { [`pending.${A}`]: reason } });
    await stuckObject(CONFIG_MAP, { namespace, name: 'long-name-'.repeat(9) + 'x', finalizers: [B] });
    for (const args of [
      ['stuck', '-A'],
      ['why', 'widget/w', '-n', namespace],
      ['remove', 'widget/w', '-n', namespace, '--key', A, '--dry-run'],
      ['remove', 'widget', '--all', '-n', namespace, '--key', A, '--dry-run'],
    ]) {
      const { stdout, stderr } = await run(args, { env: { COLUMNS: String(width) } });
      expect(`${stdout}${stderr}`.split('\n').filter((line) => line.length > width)).toEqual([]);
      expect(stdout.replace(/[\s│]+/g, ' ')).toContain(reason);
    }
  });
});
