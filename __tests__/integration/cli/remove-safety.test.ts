// What a removal must not lose, what it says may follow, and the record that it leaves.
import { createDependents } from 'kube-finalizers';
import { inParallel } from '../../bench/measure';
import { crdFor, GADGET, unique, WIDGET } from '../../support/admin';
import { admin, describeReal, realClient } from '../../support/real';
import { until } from '../../support/until';
import { A, B, CONFIG_MAP, namespaceNamed, oneLine, proxied, run, start, stuckObject } from './command';
import { heldBy, newController, podOf, READY, userWho, workload } from './staging';

describeReal('a removal', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const remove = (target, more = [], options?) =>
    run(['remove', ...target.split(' '), '-n', namespace, '--key', A, '-y', ...more], options);
  const widget = (name = 'w', finalizers = [A]) => stuckObject(WIDGET, { namespace, name, finalizers });
  const records = (where = namespace, name = '') =>
    admin.list(
      { apiVersion: 'v1', kind: 'Event' },
      where,
      `fieldSelector=reason=FinalizerRemoved${name && `,involvedObject.name=${name}`}`,
    );
  const BOTH = ['widget/w', 'widgets --all'];

  describe('from a kind that is stored in another version than the preferred one', () => {
    const group = `${unique('g')}.example.com`;
    const TASK = { apiVersion: `${group}/v2beta1`, kind: 'Task' };
    const spec = { id: 'a', zone: 'north' };
    const version = (name, fields, more) => {
      const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
      const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
      return { name, served: true, storage: false, schema: { openAPIV3Schema }, ...more };
    };
    const versions = (served) => [
      version('v1', ['id']),
      version('v2beta1', ['id', 'zone'], { storage: true, served }),
    ];
    const task = (name, finalizers) =>
      admin.create({ ...TASK, metadata: { namespace, name, finalizers }, spec });
    const isServed = async (name) => (await admin.request('GET', `/apis/${group}/${name}`)).status === 200;
    const crd = crdFor(TASK);
    /** For a user who may not read CRDs. */
    let config;
    beforeAll(async () => {
      await admin.create({ ...crd, spec: { ...crd.spec, versions: versions(true) } });
      await until(() => isServed('v1'));
      const rules = [{ apiGroups: [group], resources: ['tasks'], verbs: ['get', 'list', 'patch'] }];
      config = admin.kubeconfig({ user: { token: await admin.tokenWith(rules) } });
    });

    it.each([`tasks.${group}/t`, `tasks.v1.${group}/t`, `tasks.${group} --all --include-live`])(
      'keeps the fields that only the stored version has: %s',
      async (target) => {
        const object = await task('t', [A]);
        expect((await remove(target, [], { config })).code).toBe(0);
        const after = await admin.get(object);
        expect({ keys: after.metadata.finalizers, spec: after.spec }).toEqual({ keys: undefined, spec });
      },
    );

    it('keeps them on a terminating object that another key holds', async () => {
      const [held, freed] = [await task('held', [A, B]), await task('freed', [A])];
      for (const object of [held, freed]) await admin.delete(object);
      expect((await remove(`tasks.${group} --all`)).code).toBe(0);
      expect(await admin.get(held)).toMatchObject({ metadata: { finalizers: [B] }, spec });
      expect(await admin.get(freed)).toBeUndefined();
    });

    it('is refused while the storage version is not served, unless the object goes with the key', async () => {
      const [live, freed] = [await task('live', [A]), await task('freed', [A])];
      await admin.delete(freed);
      await admin.patch(crd, { spec: { versions: versions(false) } });
      await until(async () => !(await isServed('v2beta1')));
      expect(oneLine(await remove(`tasks.${group}/live`))).toContain('Set "served: true"');
      const limited = await remove(`tasks.${group}/live`, ['--dry-run'], { config });
      expect(limited).toMatchObject({ code: 0, stderr: expect.stringContaining('lacks would be dropped') });
      expect((await remove(`tasks.${group}/freed`)).code).toBe(0);
      await admin.patch(crd, { spec: { versions: versions(true) } });
      expect(await until(() => admin.get(live))).toMatchObject({ metadata: { finalizers: [A] }, spec });
    });
  });

  describe('says what may follow', () => {
    it('for a dependents key, whose children the next sweep deletes', async () => {
      const owner = await admin.create({ ...WIDGET, metadata: { namespace, name: 'w', finalizers: [A] } });
      const dependents = createDependents({
        client: realClient(),
        owner: WIDGET,
        kinds: [CONFIG_MAP],
        namespaces: [namespace],
      });
      const child = await admin.create(
        dependents.mark(owner, { ...CONFIG_MAP, metadata: { namespace, name: 'c' } }),
      );
      await admin.delete(owner);
      const { stdout } = await remove('widget/w');
      expect(stdout).toMatch(/may also be deleted later, as by a sweep/);
      expect(stdout).not.toContain('stays');
      await dependents.sweep({ minAgeMs: 0 });
      expect(await admin.get(child)).toBeUndefined();
    });

    it.each(BOTH)("for a key that is catching up, where a rival's key remains: %s", async (target) => {
      const object = await widget('w', [A, 'rival.example.com/x']);
      const annotations = { [`catch-up.${B}`]: `pending ${object.metadata.uid}` };
      await admin.patch(object, { metadata: { annotations } });
      expect((await remove(target)).stdout).toMatch(
        new RegExp(
          `The cleanup for ${B}, .* catching up, is skipped too if the other keys go before it ends`,
        ),
      );
    });
  });

  describe('leaves a Warning Event', () => {
    it.each(BOTH)('with the user, the key and the reason: %s', async (target) => {
      const { metadata } = await widget();
      expect((await remove(target, ['--reason', 'ticket 7:\n\x1b[2Jtoken=abc123 gone'])).code).toBe(0);
      expect(await records()).toMatchObject([
        {
          type: 'Warning',
          involvedObject: { ...WIDGET, name: 'w', uid: metadata.uid },
          source: { component: 'kube-finalizers' },
          message: `${A}: User admin removed this key from Widget w, skipping its cleanup. Reason: ticket 7: [2Jtoken=[redacted] gone`,
        },
      ]);
    });

    it('that names the context if the server will not name the user', async () => {
      await widget();
      const { proxy, config } = await proxied();
      proxy.intercept = ({ path }) => (path.endsWith('/selfsubjectreviews') ? { status: 404 } : undefined);
      await remove('widget/w', [], { config });
      expect((await records())[0].message).toMatch(/The user of context \S+ removed .* No reason was given/);
    });

    it('in default, for a cluster-scoped object', async () => {
      const { name } = (await stuckObject(GADGET)).metadata;
      await remove(`gadget/${name}`);
      expect(await records('default', name)).toHaveLength(1);
    });

    it('in default, for an object in a terminating namespace', async () => {
      await widget('w', [A, B]);
      await admin.delete(namespaceNamed(namespace));
      const probe = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'probe' } };
      const path = `/api/v1/namespaces/${namespace}/configmaps?dryRun=All`;
      await until(async () => (await admin.request('POST', path, probe)).status === 403);
      expect((await remove('widget/w')).stdout).toContain('the record is in namespace default');
      expect(await records('default', namespace)).toMatchObject([
        { message: expect.stringContaining('Widget w,') },
      ]);
    });

    it('for each of a few objects, and shares Events that name them all among many', async () => {
      const names = Array.from({ length: 133 }, (_, at) => `w-${at}`);
      await inParallel(names.slice(0, 3), 3, (name) => widget(name));
      await remove('widgets --all');
      expect((await records()).map(({ involvedObject }) => involvedObject.name).sort()).toEqual(
        names.slice(0, 3),
      );
      await inParallel(names.slice(3), 16, (name) => widget(name));
      await remove('widgets --all');
      const all = await records();
      expect(all).toHaveLength(3 + 2);
      expect(all.flatMap(({ message }) => message.match(/w-\d+/g)).sort()).toEqual(names.sort());
    });

    it.each(BOTH)('only if the key went: %s', async (target) => {
      const object = await widget('w', [A, B]);
      await remove(target, ['--dry-run']);
      const { proxy, config } = await proxied();
      proxy.once(
        ({ method }) => method === 'PATCH',
        async () => void (await admin.setKeys(object, [B])),
      );
      expect((await remove(target, [], { config })).code).toBe(0);
      expect(await records()).toEqual([]);
    });

    it.each(BOTH)('or says that it could not, and still succeeds: %s', async (target) => {
      const object = await widget();
      expect(await remove(target, [], { config: await userWho('get', 'list', 'patch') })).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/\nNo Event records 1 removal\. .*"create" on "events"/),
      });
      expect(await admin.get(object)).toBeUndefined();
    });

    it.each(BOTH)('and refuses a reason that is too long for one: %s', async (target) => {
      const object = await widget();
      expect(oneLine(await remove(target, ['--reason', 'x'.repeat(501)]))).toContain(
        'at most 500 characters',
      );
      expect(await admin.keys(object)).toEqual([A]);
    });
  });

  it.each([
    ['widget/w', "the object's name", 'w'],
    ['widgets --all', 'the number of objects', '1'],
  ])('wants more than a yes while the controller is running: %s', async (target, what, proof) => {
    const controller = newController();
    const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { namespace, name: 'operator' }];
    const rules = [{ apiGroups: ['*'], resources: ['widgets'], verbs: ['patch'] }];
    const subjects = [{ kind: 'ServiceAccount', name: 'default', namespace }];
    await admin.create({ apiVersion, kind: 'Role', metadata, rules });
    await admin.create({
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      roleRef: { kind: 'Role', name: 'operator' },
      subjects,
    });
    await podOf(await workload(namespace, controller.manager), READY);
    const args = ['remove', ...target.split(' '), '-n', namespace, '--key', controller.key];
    const answer = (text) => {
      const { child, done } = start(args, { terminal: true });
      child.stdin.write(`${text}\n`);
      return done;
    };

    const object = await heldBy(controller, { namespace, name: 'w' });
    expect(await answer('y')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`controller is running.* Type ${what} to confirm`)),
    });
    expect(await admin.keys(object)).toEqual([controller.key]);
    expect((await answer(proof)).code).toBe(0);
    expect(await admin.get(object)).toBeUndefined();

    await heldBy(controller, { namespace, name: 'w' });
    expect((await run([...args, '--yes'])).code).toBe(0);
    expect(await admin.get(object)).toBeUndefined();
  });
});
