// A kind that is stored in v2beta1, and used through v1, which lacks `spec.zone`.
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { createDependents, createFinalizers, createHolds, isTerminating, releaseKeys } from 'kube-finalizers';
import { A, B, done, skipAhead, waits } from '../behaviour/world';
import { crdFor, unique, WIDGET } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { listen } from '../support/listeners';
import { admin, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';

const SPEC = { id: 'a', zone: 'north' };

function version(name, fields, more = {}) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  const status = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties }, status } };
  const rest = { subresources: { status: {} }, schema: { openAPIV3Schema }, ...more };
  return { name, served: true, storage: false, ...rest };
}
const [V1, V2] = [version('v1', ['id']), version('v2beta1', ['id', 'zone'], { storage: true })];

async function installTasks(spec = {}) {
  const group = `${unique('g')}.example.com`;
  const [task, stored] = ['v1', 'v2beta1'].map((name) => ({ apiVersion: `${group}/${name}`, kind: 'Task' }));
  const draft = crdFor(task);
  const crd = await admin.create({ ...draft, spec: { ...draft.spec, versions: [V1, V2], ...spec } });
  await Promise.all([admin.pathOf(task), admin.pathOf(stored)]);
  return { group, task, stored, crd };
}

describeReal('a kind that is used through another version than the stored one', () => {
  let tasks, namespace, user;
  beforeAll(async () => {
    tasks = await installTasks();
    // No right to read CRDs.
    const rules = [{ apiGroups: [tasks.group, 'test.example.com'], resources: ['*'], verbs: ['*'] }];
    user = { token: await admin.tokenWith(rules) };
  });
  beforeEach(async () => void (namespace = await admin.namespace()));
  afterEach(() => jest.restoreAllMocks());

  /** Stores a Task with both fields, and gives it as its controller sees it. */
  async function create(metadata = {}, { stored, task } = tasks) {
    const draft = { ...stored, metadata: { namespace, name: unique(), ...metadata }, spec: SPEC };
    return admin.get({ ...(await admin.create(draft)), ...task });
  }
  const storedOf = (object, { stored } = tasks) => admin.get({ ...object, ...stored });
  function registry(client, keys) {
    const finalizers = createFinalizers({ client, events: 'off', paced: false });
    for (const [key, entry] of Object.entries(keys)) finalizers.register(key, ...[entry].flat());
    return finalizers;
  }

  test('loses the field to any other write through that version, even of its status', async () => {
    const [first, second] = [await create(), await create()];
    await admin.setKeys(first, [A]);
    await admin.patch(second, { status: { phase: 'Up' } }, '/status');
    for (const object of [first, second]) expect((await storedOf(object)).spec).toEqual({ id: 'a' });
  });

  test("keeps it through a registry's whole life, whose user sees only their own version", async () => {
    const seen = [];
    const see = ({ apiVersion, spec }) => void seen.push({ apiVersion, spec });
    const later = jest.fn(see).mockImplementationOnce((object) => (see(object), waits()));
    const finalizers = registry(realClient({ user }), { [A]: see, [B]: [later, { after: [A] }] });
    const object = await create();

    see((await finalizers.finalize(object)).object);
    expect(await storedOf(object)).toMatchObject({ metadata: { finalizers: [A, B] }, spec: SPEC });
    await admin.delete(await storedOf(object));
    see((await finalizers.finalize(await admin.get(object))).object);
    await until(async () => (await storedOf(object)).metadata.annotations?.[`pending.${B}`]);
    expect(await storedOf(object)).toMatchObject({ metadata: { finalizers: [B] }, spec: SPEC });
    const last = await finalizers.finalize(await admin.get(object));
    see(last.object);

    expect({ state: last.state, left: await storedOf(object) }).toEqual({ state: 'finalized' });
    expect(seen).toEqual(Array(6).fill({ apiVersion: tasks.task.apiVersion, spec: { id: 'a' } }));
  });

  test('keeps it on both the owner and the held object of a hold', async () => {
    const { task } = tasks;
    const holds = createHolds({ client: realClient({ user }), owner: task, kinds: [task], key: A });
    const [owner, held] = [await create(), await create()];
    await holds.hold(owner, [{ ...task, name: held.metadata.name }]);
    expect(await admin.keys(held)).toEqual([A]);
    await holds.finalize(await admin.get(owner));
    expect(await admin.keys(held)).toEqual([]);
    for (const object of [owner, held]) expect((await storedOf(object)).spec).toEqual(SPEC);
  });

  test.each([
    ['is retained', (dependents, owner) => dependents.finalize(owner)],
    ['is unmarked', (dependents) => dependents.unmarkAll()],
  ])('keeps it on a child that %s', async (_, unmark) => {
    const options = { owner: WIDGET, kinds: [tasks.task], namespaces: [namespace], retain: isTerminating };
    const dependents = createDependents({ client: realClient({ user }), ...options });
    const owner = await admin.create({ ...WIDGET, metadata: { namespace, name: 'w', finalizers: [A] } });
    const { metadata } = dependents.mark(owner, { ...tasks.task, metadata: { namespace, name: 'child' } });
    const child = await create(metadata);
    expect(child.metadata.labels).toBeDefined();
    await unmark(dependents, await admin.delete(owner));
    const { spec, metadata: after } = await storedOf(child);
    expect({ spec, labels: after.labels }).toEqual({ spec: SPEC });
  });

  test('keeps it through releaseKeys, with no further read', async () => {
    const { proxy, client } = await proxiedClient({ user });
    const object = await create({ finalizers: [A] });
    expect(await releaseKeys({ client, resource: tasks.task, namespace, keys: [A] })).toMatchObject({
      released: [tasks.task],
      errors: [],
    });
    const { spec, metadata } = await storedOf(object);
    expect({ spec, keys: metadata.finalizers }).toEqual({ spec: SPEC });
    expect(proxy.requests.map(({ method }) => method)).toEqual(['GET', 'PATCH']);
  });

  test.each([
    ['the stored version', 'stored', undefined, ['PATCH', 'GET', 'PUT'], 1],
    ['another', 'task', undefined, ['PATCH', 'GET', 'GET', 'PUT'], 4],
    ["another, with `lastKey: 'patch'`", 'task', 'patch', ['PATCH', 'GET', 'GET', 'PATCH'], 4],
  ])(
    'a life through %s costs these requests, and discovery is asked once',
    async (_, used, lastKey, life, asked) => {
      const { proxy, client } = await proxiedClient();
      const finalizers = createFinalizers({ client, lastKey });
      finalizers.register(A, done);
      for (let round = 0; round < 2; round++) {
        const object = await admin.get({ ...(await create()), ...tasks[used] });
        await finalizers.finalize(object);
        expect((await finalizers.finalize(await admin.delete(object))).state).toBe('finalized');
      }
      expect(proxy.requests.map(({ method }) => method)).toEqual([...life, ...life]);
      expect(proxy.all.length - proxy.requests.length).toBe(asked);
    },
  );

  test('writes nothing while discovery cannot say which version is stored', async () => {
    const { proxy, client } = await proxiedClient();
    proxy.intercept = ({ path }) => (path === `/apis/${tasks.group}` ? { status: 403 } : undefined);
    const [finalizers, object] = [registry(client, { [A]: done }), await create()];
    expect((await finalizers.finalize(object)).err).toMatchObject({ code: 'FORBIDDEN' });
    expect(proxy.requests).toEqual([]);
    proxy.intercept = undefined;
    expect((await finalizers.finalize(object)).proceed).toBe(true);
    expect((await storedOf(object)).spec).toEqual(SPEC);
  });

  test("a refusal by the storage version's schema names that version", async () => {
    const strict = structuredClone(V2);
    strict.schema.openAPIV3Schema.required = ['spec'];
    const { task, stored } = await installTasks({ versions: [V1, strict] });
    const object = await admin.create({ ...task, metadata: { namespace, name: 'bare' } });
    const { err } = await registry(realClient(), { [A]: done }).finalize(object);
    expect(err).toMatchObject({ code: 'REJECTED', message: expect.stringContaining(stored.apiVersion) });
  });

  test('follows a change of the storage version, and uses its own when that is not served', async () => {
    const own = await installTasks();
    const next = { ...own, stored: { apiVersion: `${own.group}/v3`, kind: 'Task' } };
    const v3 = version('v3', ['id', 'zone'], { storage: true });
    const finalizers = registry(realClient(), { [A]: done });
    const isAdded = async (object) => (await finalizers.finalize(object)).added.includes(A);
    const isServed = async (name) =>
      (await admin.request('GET', `/apis/${own.group}/${name}/tasks`)).status === 200;
    const hash = async () =>
      (await admin.request('GET', `/apis/${own.task.apiVersion}`)).body.resources[0].storageVersionHash;
    expect(await isAdded(await create({}, own))).toBe(true);

    const [withdrawn, oldHash] = [{ ...V2, storage: false, served: false }, await hash()];
    await admin.patch(own.crd, { spec: { versions: [V1, withdrawn, v3] } });
    await until(async () => !(await isServed('v2beta1')) && (await hash()) !== oldHash);
    const [object, last] = [await create({}, next), await create({}, next)];
    expect(await isAdded(object)).toBe(true);
    expect((await storedOf(object, next)).spec).toEqual(SPEC);

    await admin.patch(own.crd, { spec: { versions: [V1, withdrawn, { ...v3, served: false }] } });
    await until(async () => !(await isServed('v3')) && !(await hash()));
    skipAhead(61_000);
    expect(await isAdded(last)).toBe(true);
  });

  test.each(['v1', 'v2beta1'])(
    'writes annotations where a conversion webhook shows one of its own only in %s',
    async (shownIn) => {
      const OWN = 'conversion.example.com/data';
      const certificate = certificateFor('/CN=webhook', 'IP:127.0.0.1');
      const server = https.createServer(certificate, async (incoming, outgoing) => {
        const { request, ...review } = await json(incoming);
        const apiVersion = request.desiredAPIVersion;
        const convertedObjects = request.objects.map((object) => {
          const annotations = { ...object.metadata.annotations, [OWN]: 'kept' };
          if (!apiVersion.endsWith(shownIn)) delete annotations[OWN];
          const any = Object.keys(annotations).length > 0;
          return {
            ...object,
            apiVersion,
            metadata: { ...object.metadata, annotations: any ? annotations : undefined },
          };
        });
        const response = { uid: request.uid, convertedObjects, result: { status: 'Success' } };
        outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
      });
      const { port } = await listen(server);
      const clientConfig = { url: `https://127.0.0.1:${port}`, caBundle: base64(certificate.cert) };
      const webhook = { clientConfig, conversionReviewVersions: ['v1'] };
      const own = await installTasks({ conversion: { strategy: 'Webhook', webhook } });
      const artefact = shownIn === 'v1' ? {} : { [OWN]: 'kept' };
      const [owner, held] = [
        await create({ annotations: artefact }, own),
        await create({ annotations: artefact }, own),
      ];

      const holds = createHolds({ client: realClient(), owner: own.task, kinds: [own.task], key: A });
      await holds.hold(owner, [{ ...own.task, name: held.metadata.name }]);
      for (const [object, record] of [
        [owner, `needs.${A}`],
        [held, `holders.${A}`],
      ]) {
        const { spec, metadata } = await storedOf(object, own);
        expect({ spec, annotations: metadata.annotations }).toEqual({
          spec: SPEC,
          annotations: { ...artefact, [record]: expect.any(String) },
        });
      }
      await holds.finalize(await admin.get(owner));
      expect(await admin.keys(held)).toEqual([]);
      // Its webhook is about to stop, and other tests list every kind.
      await admin.delete(own.crd);
      await until(async () => !(await admin.get(own.crd)));
    },
  );
});
