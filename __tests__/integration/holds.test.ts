import {
  createFinalizers,
  createHolds,
  reconcileLoop,
  releaseKeys,
  watch,
  withFinalizers,
} from 'kube-finalizers';
import { GROUP, unique, WIDGET } from '../support/admin';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { gate, until } from '../support/until';
import { stallDeletes } from '../support/webhook';
import { CLUSTER_ROLE, codesOf, draft, isPatch, ownBucketKind, SECRET, store } from './dependents-support';

const DROP = 'db.example.com/drop';
const CREDENTIALS = 'db.example.com/credentials';

const need = ({ apiVersion, kind, metadata: { namespace, name } }) => ({ apiVersion, kind, namespace, name });
const isGone = async (object) => !(await admin.get(object));

describeReal('createHolds', () => {
  let key, namespace, secret;
  const start = (options = {}) =>
    createHolds({ client: realClient(), owner: WIDGET, kinds: [SECRET], key, ...options });
  const newOwner = (kind = WIDGET, metadata = {}) => store(draft(kind, namespace, metadata));

  beforeEach(async () => {
    key = `${unique('k')}.example.com/in-use`;
    namespace = await admin.namespace();
    secret = await store(draft(SECRET, namespace, {}, { stringData: { password: 'hunter2' } }));
  });

  /** Runs an operator whose owners all need the Secret, and resolves once each of them holds it. */
  async function operate(kind, owners, drop) {
    const client = realClient();
    const holds = start({ client, owner: kind });
    const finalizers = createFinalizers({ client });
    finalizers.register(DROP, drop);
    finalizers.register(CREDENTIALS, holds, { after: [DROP] });
    const holding = new Set();
    const reconcile = withFinalizers(finalizers, async (owner) => {
      await holds.hold(owner, [need(secret)]);
      holding.add(owner.metadata.uid);
    });
    const loop = reconcileLoop(watch(client, kind, { namespace }), reconcile);
    afterTest(() => loop.stop());
    await until(() => holding.size === owners.length);
  }

  it('keeps the Secret that cleanup needs when their namespace is deleted, and then lets all go', async () => {
    const owners = await Promise.all([newOwner(), newOwner(), newOwner()]);
    const unneeded = await store(draft(SECRET, namespace));
    const [emptied, passwords] = [gate(), new Map()];
    await operate(WIDGET, owners, async ({ metadata }) => {
      await emptied;
      passwords.set(metadata.name, (await admin.get(secret))?.data.password);
    });
    const whole = await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await until(async () => (await isGone(unneeded)) && (await admin.get(secret)).metadata.deletionTimestamp);
    emptied.open();
    await until(() => isGone(whole));
    expect([...passwords.values()]).toEqual(owners.map(() => btoa('hunter2')));
  });

  it("frees the Secret when the owners' CRD is deleted", async () => {
    const kind = ownBucketKind();
    const crd = await admin.installCrd(kind);
    await operate(kind, [await newOwner(kind), await newOwner(kind)], () => undefined);
    await admin.delete(crd);
    await until(() => isGone(crd));
    const { finalizers, annotations } = (await admin.get(secret)).metadata;
    expect([finalizers, annotations]).toEqual([undefined, undefined]);
  });

  it('frees nothing for an unserved kind of owner, until releaseKeys is told to', async () => {
    const kind = ownBucketKind();
    const crd = await admin.installCrd(kind);
    const holds = start({ owner: kind });
    await holds.hold(await newOwner(kind), [need(secret)]);
    await admin.delete(crd);
    await until(() => isGone(crd));
    await until(async () => (await admin.request('GET', `/apis/${kind.apiVersion}`)).status === 404);
    for (const each of [holds, start({ owner: kind })]) {
      const result = await each.sweep();
      expect([result.released, codesOf(result)]).toEqual([[], ['UNKNOWN_KIND']]);
    }
    expect(await admin.keys(secret)).toEqual([key]);

    await releaseKeys({ client: realClient(), resource: SECRET, keys: [key] });
    const { finalizers, annotations } = (await admin.get(secret)).metadata;
    expect([finalizers, annotations]).toEqual([undefined, undefined]);
  });

  it("lets an owner go when the needed object's CRD has gone", async () => {
    const kind = ownBucketKind();
    const crd = await admin.installCrd(kind);
    const [needed, owner] = [await newOwner(kind), await newOwner()];
    await start({ kinds: [kind] }).hold(owner, [need(needed)]);
    await admin.delete(crd);
    await start({ kinds: [kind] }).finalize(owner);
    await until(async () => (await admin.request('GET', `/apis/${kind.apiVersion}`)).status === 404);
    // As after a crash between the release and the removal of the owner's key.
    await expect(start({ kinds: [kind] }).finalize(owner)).resolves.toBeUndefined();
  });

  it("with `lastKey: 'patch'`, needs only get and patch on a Secret, reads no Secret's data, and names the verb that a sweep lacks", async () => {
    const verbs = ['get', 'patch'];
    const token = await admin.tokenWith([
      { apiGroups: [GROUP], resources: ['widgets'], verbs: [...verbs, 'list'] },
      { apiGroups: [''], resources: ['secrets'], resourceNames: [secret.metadata.name], verbs },
    ]);
    const { client, proxy } = await proxiedClient({ user: { token } });
    const [holds, owner] = [start({ client, lastKey: 'patch' }), await newOwner()];
    await holds.hold(owner, [need(secret)]);
    await expect(holds.hold(owner, [{ ...SECRET, name: 'other' }])).rejects.toMatchObject({
      code: 'FORBIDDEN',
    });
    await admin.delete(secret);
    expect(await admin.keys(secret)).toEqual([key]);
    await holds.finalize(owner);
    expect(await isGone(secret)).toBe(true);
    expect(proxy.requests.filter(({ headers }) => !headers.accept.includes('PartialObjectMetadata'))).toEqual(
      [],
    );
    expect((await holds.sweep()).errors).toMatchObject([
      { message: expect.stringContaining('"list" on "secrets"') },
    ]);
  });

  it.each(['patch', 'update'])('counts every owner when three replicas race (%s)', async (lastKey) => {
    const replicas = [0, 1, 2].map(() => start({ lastKey }));
    const [last, ...owners] = await Promise.all(Array.from({ length: 40 }, () => newOwner()));
    await Promise.all(
      [...owners, last].map((owner, index) => replicas[index % 3].hold(owner, [need(secret)])),
    );
    await admin.delete(secret);
    await Promise.all(owners.map((owner, index) => replicas[(index + 1) % 3].finalize(owner)));
    const [{ claims }] = JSON.parse((await admin.get(secret)).metadata.annotations[`holders.${key}`]).owners;
    expect(claims).toEqual([expect.stringContaining(last.metadata.uid)]);
    await replicas[0].finalize(last);
    expect(await isGone(secret)).toBe(true);
  });

  it('moves a hold when the reply to every write is lost once, and sweeps it after a forced key', async () => {
    const { client, proxy } = await proxiedClient();
    const lost = new Set();
    proxy.intercept = (request) =>
      isPatch(request) && !lost.has(request.body) && lost.add(request.body) ? 'lose' : undefined;
    // The server stores these characters escaped, and a patch's test compares bytes.
    const role = await store(
      draft(CLUSTER_ROLE, undefined, { name: unique('a <b> & c'), annotations: { x: 'y' } }),
    );
    const [holds, owner] = [start({ client, kinds: [SECRET, CLUSTER_ROLE] }), await newOwner()];
    await holds.hold(owner, [need(secret)]);
    await holds.hold(await admin.patch(owner, { spec: { moved: true } }), [need(role)]);
    expect([await admin.keys(secret), await admin.keys(role)]).toEqual([[], [key]]);
    await admin.delete(owner);
    expect(await holds.sweep()).toMatchObject({
      released: [need(role)].map(({ name }) => ({ name })),
      errors: [],
    });
    expect((await admin.get(role)).metadata.annotations).toEqual({ x: 'y' });
  });

  it('takes no new owner on an object that is deleted under its write', async () => {
    const { client, proxy } = await proxiedClient();
    const holds = start({ client });
    await holds.hold(await newOwner(), [need(secret)]);
    proxy.intercept = async (request) => {
      if (isPatch(request) && request.path.includes('/secrets/')) await admin.delete(secret);
    };
    await expect(holds.hold(await newOwner(), [need(secret)])).rejects.toMatchObject({
      code: 'NEEDED_TERMINATING',
    });
  });

  it("rejects if the owner is deleted under its claim, since the Secret's delete may then miss the key", async () => {
    const { client, proxy } = await proxiedClient();
    const owner = await newOwner(WIDGET, { finalizers: [CREDENTIALS] });
    const claimed = gate();
    const { held } = await stallDeletes(secret, claimed);
    let deleting;
    proxy.once(
      (request) => isPatch(request) && request.path.includes('/secrets/'),
      async () => {
        await admin.delete(owner);
        deleting = admin.delete(secret);
        await held;
      },
    );

    const failure = await start({ client })
      .hold(owner, [need(secret)])
      .catch((err) => err);
    const keys = await admin.keys(secret);
    claimed.open();
    await deleting;
    expect([keys, await isGone(secret), failure?.code]).toEqual([[key], true, 'OWNER_TERMINATING']);
  });

  it("refuses owners before the server's limit on annotations is reached", async () => {
    await admin.patch(secret, { metadata: { annotations: { note: 'x'.repeat(246.5 * 1024) } } });
    const holds = start();
    const owners = await Promise.all(
      Array.from({ length: 45 }, () => newOwner(WIDGET, { name: unique('x'.repeat(240)) })),
    );
    const results = await Promise.allSettled(owners.map((owner) => holds.hold(owner, [need(secret)])));
    expect(new Set(results.map(({ reason }) => reason?.code))).toEqual(
      new Set([undefined, 'TOO_MANY_HOLDS']),
    );
  });

  it("writes nothing more once the loop's signal has aborted", async () => {
    const { client, proxy } = await proxiedClient();
    const [holds, controller, outcome] = [start({ client }), new AbortController(), gate()];
    await newOwner();
    proxy.intercept = (request) => void (isPatch(request) && controller.abort());
    const reconcile = (owner) => holds.hold(owner, [need(secret)]).then(outcome.open, outcome.open);
    await reconcileLoop(watch(realClient(), WIDGET, { namespace }), reconcile, { signal: controller.signal })
      .done;
    expect(await outcome).toMatchObject({ code: 'ABORTED' });
    expect(await admin.keys(secret)).toEqual([]);
  });
});
