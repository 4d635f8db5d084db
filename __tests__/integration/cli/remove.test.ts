import { WIDGET } from '../../support/admin';
import { admin, describeReal } from '../../support/real';
import { until } from '../../support/until';
import { A, B, CONFIG_MAP, json, namespaceNamed, oneLine, proxied, run, start, stuckObject } from './command';

describeReal('remove', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const args = (...more) => ['remove', 'widget/w', '-n', namespace, '--key', A, ...more];
  const widget = (finalizers, annotations?) =>
    stuckObject(WIDGET, { namespace, name: 'w', finalizers, annotations });

  /** Runs the command up to its question. The function that it resolves to types the answer. */
  async function asked() {
    const { child, seen, done } = start(args(), { terminal: true });
    await until(() => seen.stderr.includes('[y/N]'));
    expect(seen.stderr).toContain('cleanup will be skipped');
    return (answer?) => (answer === undefined ? child.stdin.end() : child.stdin.write(answer)) && done;
  }

  it('removes every copy of the key and its annotation, and keeps it from being caught up', async () => {
    const object = await widget([A, B, A], {
      [`pending.${A}`]: 'waiting: a',
      [`pending.${B}`]: 'waiting: b',
    });
    const { code, stdout } = await run(args('--yes'));
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /waiting: a\n.*cleanup will be skipped.*\n.*still held by dns.example.com\/record. Any cleanup that waited[^]*\nRemoved /,
    );
    const { finalizers, annotations } = (await admin.get(object)).metadata;
    expect({ finalizers, annotations }).toEqual({
      finalizers: [B],
      annotations: { [`pending.${B}`]: 'waiting: b', [`catch-up.${A}`]: `skipped ${object.metadata.uid}` },
    });
  });

  it('needs only get and patch', async () => {
    const object = await widget([A]);
    const token = await admin.tokenWith([
      { apiGroups: ['test.example.com'], resources: ['widgets'], verbs: ['get', 'patch'] },
    ]);
    expect(await run(args('-y'), { config: admin.kubeconfig({ user: { token } }) })).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(await admin.get(object)).toBeUndefined();
  });

  it('refuses without a terminal or --yes, even if a yes is piped in', async () => {
    const object = await widget([A]);
    const { child, done } = start(args());
    child.stdin.end('y\n');
    expect(oneLine(await done)).toContain('--yes');
    expect(await admin.keys(object)).toEqual([A]);
  });

  it.each([
    [[A], '--dry-run'],
    [[A, B], '--dry-run'],
    [[A], '--dry-run=server'],
    [[A], '--dry-run=client'],
  ])('changes nothing on %j with %s', async (keys, flag) => {
    const object = await widget(keys);
    expect(await run(args(flag))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Dry run: the server would remove'),
    });
    expect(await admin.get(object)).toEqual(object);
  });

  it('finds out in a dry run that it may not patch', async () => {
    await widget([A]);
    const token = await admin.tokenWith([
      { apiGroups: ['test.example.com'], resources: ['widgets'], verbs: ['get'] },
    ]);
    const result = await run(args('--dry-run'), { config: admin.kubeconfig({ user: { token } }) });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Grant the verb "patch"') });
  });

  it.each(['n\n', '\n', 'yes please\n', undefined])(
    'changes nothing when the answer is %j',
    async (answer) => {
      const object = await widget([A]);
      expect(await (await asked())(answer)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('Nothing was changed'),
      });
      expect(await admin.keys(object)).toEqual([A]);
    },
  );

  it('removes the right key when the list has changed during the question', async () => {
    const object = await widget(['x.example.com/x', A, B]);
    const answer = await asked();
    await admin.setKeys(object, [A, B]);
    expect((await answer('Y\n')).code).toBe(0);
    expect(await admin.keys(object)).toEqual([B]);
  });

  it('never writes to a namesake that appeared during the question', async () => {
    const object = await widget([A]);
    const answer = await asked();
    await admin.setKeys(object, []);
    const namesake = await widget([A]);
    expect(await answer('yes\n')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('The new one was not changed'),
    });
    expect(await admin.get(namesake)).toEqual(namesake);
  });

  it.each([
    [[B], 'no longer holds'],
    [[], 'is gone'],
  ])('claims no removal when the controller left %j during the question', async (left, said) => {
    const object = await widget([A, B]);
    const answer = await asked();
    await admin.setKeys(object, left);
    expect(await answer('y\n')).toMatchObject({ code: 0, stdout: expect.stringContaining(said) });
  });

  it('names the keys that the object holds when it lacks the one asked for', async () => {
    await widget([B]);
    expect(oneLine(await run(args('--yes')))).toContain(`does not hold "${A}". Its keys are: ${B}.`);
  });

  it('says that a live object is not being deleted, and what a Kubernetes key protects', async () => {
    const object = await admin.create({
      ...CONFIG_MAP,
      metadata: { namespace, name: 'c', finalizers: ['orphan'] },
    });
    const { stdout } = await run(['remove', 'cm', 'c', '-n', namespace, '--key=orphan', '--yes']);
    expect(stdout).toMatch(/Dependents .* will be DELETED.*\n.*It is not being deleted/);
    expect(await admin.keys(object)).toEqual([]);
  });

  it('never forces a namespace, and removes a key from its metadata alone', async () => {
    const self = namespaceNamed(namespace);
    await widget([A]);
    await admin.setKeys(self, [B]);
    await admin.delete(self);
    const { proxy, config } = await proxied();
    const remove = (key) => run(['remove', `ns/${namespace}`, '--key', key, '--yes'], { config });
    expect(oneLine(await remove('kubernetes'))).toContain('never forces a namespace');
    expect(proxy.all.filter(({ method }) => method !== 'GET')).toEqual([]);
    expect((await remove(B)).code).toBe(0);
    expect(await admin.keys(self)).toEqual([]);
    expect((await admin.get(self)).spec.finalizers).toEqual(['kubernetes']);
  });

  it("lists a namespace's keys as stuck does, when it lacks the one asked for", async () => {
    expect(oneLine(await run(['remove', `ns/${namespace}`, '--key', B]))).toContain(
      'Its keys are: kubernetes (in its spec).',
    );
  });

  it('removes a last key by an update, and any other by a patch', async () => {
    const object = await widget([A, B]);
    const { proxy, config } = await proxied();
    for (const key of [A, B])
      await run(['remove', 'widget/w', '-n', namespace, '--key', key, '-y'], { config });
    const writes = proxy.all.filter(({ method, path }) => method !== 'GET' && path.includes('/widgets/'));
    expect(writes.map(({ method }) => method)).toEqual(['PATCH', 'PUT']);
    expect(await admin.get(object)).toBeUndefined();
  });

  it.each([[['widget/w']], [['widgets', '--all']]])(
    'cancels a caught-up key that stuck and why show, given %j',
    async (target) => {
      const object = await widget([B]);
      const { uid } = object.metadata;
      const annotations = { [`catch-up.${A}`]: `pending ${uid}`, [`pending.${A}`]: 'failed: no space' };
      await admin.patch(object, { metadata: { annotations } }, '?fieldManager=backup');
      const keys = [{ key: B }, { key: A, caughtUp: true, manager: 'backup', reason: 'failed: no space' }];
      expect((await json(['stuck', '-n', namespace, '--key', A])).items).toMatchObject([
        { finalizers: keys },
      ]);
      expect((await json(['why', 'widget/w', '-n', namespace])).object.finalizers).toMatchObject(keys);
      expect((await run(['remove', ...target, '-n', namespace, '--key', A, '-y'])).code).toBe(0);
      const { metadata } = await admin.get(object);
      expect([metadata.finalizers, metadata.annotations]).toEqual([
        [B],
        { [`catch-up.${A}`]: `skipped ${uid}` },
      ]);
    },
  );
});
