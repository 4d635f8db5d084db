// What a sweep with no options spares: young children, too many children, and other clusters' children.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { connect, createDependents, createFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { BUCKET, changed, context, fault, KEY, SECRET, setUp } from './dependents-support';

const HOUR = 3_600_000;
const CLUSTER = 'kube-finalizers/owner-cluster';
const pass = (ms) => jest.setSystemTime(Date.now() + ms);
const counts = (result) =>
  Object.fromEntries(
    Object.entries(result).flatMap(([name, { length }]) => (length ? [[name, length]] : [])),
  );
const bucketIn = (cluster, name = 'photos') =>
  cluster.create({ ...BUCKET, metadata: { namespace: 'shop', name } });

function orphans(count) {
  const world = setUp();
  const owner = world.bucket();
  world.litter(owner, count);
  world.cluster.delete(owner);
  return { ...world, owner };
}

let printed;
beforeEach(() => {
  jest.useFakeTimers({ now: new Date('2030-01-01T00:00:00Z') });
  printed = jest.spyOn(console, 'error').mockImplementation(() => undefined);
});
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

describe('minAgeMs', () => {
  test("spares an orphan for an hour, and does not list a live owner's child as spared", async () => {
    const { dependents, bucket, child } = orphans(1);
    child(bucket('live'), 'owned');
    pass(HOUR - 1);
    expect(await dependents.sweep()).toMatchObject({ deleted: [], spared: [{ name: 'child-0' }] });
    pass(1);
    expect(counts(await dependents.sweep())).toEqual({ deleted: 1 });
  });

  test("of 0 deletes a child that is new by a server's clock that runs ahead", async () => {
    const { dependents } = orphans(1);
    pass(-60_000);
    expect(counts(await dependents.sweep({ minAgeMs: 0 }))).toEqual({ deleted: 1 });
  });

  test.each([[-1], ['1h'], [NaN], [null]])('refuses %p before any request', async (minAgeMs) => {
    const { cluster, dependents } = orphans(1);
    expect((await dependents.sweep({ minAgeMs })).errors).toEqual([fault('INVALID_OPTION', '`minAgeMs`')]);
    expect(cluster.requests).toEqual([]);
  });
});

describe('maxDeletes', () => {
  test('is 20, and counts no child that is spared', async () => {
    const { dependents, child, owner } = orphans(20);
    pass(HOUR);
    child(owner, 'young');
    expect(counts(await dependents.sweep())).toEqual({ deleted: 20, spared: 1 });
  });

  test('is printed once for each count, and again for a later incident', async () => {
    const { cluster, dependents, child, litter, owner } = orphans(21);
    async function sweepTwice() {
      pass(HOUR);
      await dependents.sweep();
      expect((await dependents.sweep()).errors).toEqual([fault('TOO_MANY_DELETES')]);
    }
    await sweepTwice();
    child(owner, 'one-more');
    await sweepTwice();
    expect(cluster.list(SECRET)).toHaveLength(22);
    await dependents.sweep({ maxDeletes: 22 });
    litter(owner, 21);
    await sweepTwice();
    expect(printed.mock.calls.map(([line]) => /would have deleted (\d+)/.exec(line)[1])).toEqual([
      '21',
      '22',
      '21',
    ]);
  });
});

test('a dry run ignores the default age and limit, obeys given ones, and prints nothing', async () => {
  const { dependents } = orphans(21);
  const dryRun = async (options?) => counts(await dependents.sweep({ dryRun: true, ...options }));
  expect(await dryRun()).toEqual({ deleted: 21 });
  expect(await dryRun({ minAgeMs: 1000 })).toEqual({ spared: 21 });
  expect(await dryRun({ maxDeletes: 20 })).toEqual({ errors: 1 });
  expect(printed).not.toHaveBeenCalled();
});

describe("the owners' cluster", () => {
  /** An operator whose owners are in `hub`, and whose children are in `edge`. */
  function operator(hub, edge, options = {}) {
    const dependents = createDependents({ client: edge.client, owner: BUCKET, kinds: [SECRET], ...options });
    createFinalizers({ client: hub.client }).register(KEY, dependents);
    const child = (owner, name) => edge.create(dependents.mark(owner, { ...SECRET, metadata: { name } }));
    return { dependents, child, sweep: async () => counts(await dependents.sweep({ minAgeMs: 0 })) };
  }
  let hub, edge;
  beforeEach(() => ([hub, edge] = [fakeCluster(), fakeCluster()]));

  test("a hub and the children's own operator spare each other's children", async () => {
    const [remote, local] = [operator(hub, edge), operator(edge, edge)];
    remote.child(bucketIn(hub, 'far'), 'far');
    local.child(bucketIn(edge, 'near'), 'near');
    expect([await remote.sweep(), await local.sweep()]).toEqual([{ spared: 1 }, { spared: 1 }]);
  });

  test("a mark that names neither key nor cluster is the sweeper's", async () => {
    const { dependents: unregistered } = setUp();
    const owner = bucketIn(hub);
    edge.create(unregistered.mark(owner, { ...SECRET, metadata: { name: 'old' } }));
    const { sweep } = operator(hub, edge);
    expect(await sweep()).toEqual({});
    hub.delete(owner);
    expect(await sweep()).toEqual({ deleted: 1 });
  });

  test("ownerClient overrules the registry's", async () => {
    const { child, sweep } = operator(fakeCluster(), edge, { ownerClient: hub.client });
    child(bucketIn(hub), 'a');
    expect(await sweep()).toEqual({});
  });

  test('a second registry in another cluster is refused, and registers nothing', () => {
    const second = createFinalizers({ client: fakeCluster().client });
    expect(() => second.register(KEY, operator(hub, edge).dependents)).toThrow(
      fault('INVALID_HANDLER', 'once for each cluster'),
    );
    expect(second.keys()).toEqual([]);
  });

  test("the handler deletes its own child, whatever cluster the mark's label names", async () => {
    const { dependents, child } = operator(hub, edge);
    const owner = bucketIn(hub);
    const { metadata } = child(owner, 'a');
    edge.update({
      ...SECRET,
      metadata: { ...metadata, labels: { ...metadata.labels, [CLUSTER]: 'earlier' } },
    });
    await dependents.finalize(owner, context);
    expect(edge.list(SECRET)).toEqual([]);
  });

  test("an owner that retains leaves the mark of another hub's namesake alone", async () => {
    const other = fakeCluster();
    const theirs = operator(other, edge).child(bucketIn(other), 'theirs');
    await operator(hub, edge, { retain: () => true }).dependents.finalize(bucketIn(hub), context);
    expect(edge.get(theirs)).toEqual(theirs);
  });

  describe('is stored as', () => {
    const PEM = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
    const base64 = (text) => Buffer.from(text).toString('base64');
    const owner = { metadata: { namespace: 'shop', name: 'photos', uid: 'u' } };
    // Nothing is sent: `mark` makes no request.
    const clientOf = (cluster) =>
      connect({
        getCurrentCluster: () => ({ server: 'https://hub.invalid', ...cluster }),
        applyToHTTPSOptions() {},
      });
    const labelFor = (ofOwners, client = edge.client) =>
      createDependents({ client, ownerClient: clientOf(ofOwners), owner: BUCKET, kinds: [SECRET] }).mark(
        owner,
        {},
      ).metadata.labels[CLUSTER];

    test('a hash of its authority, wherever that is kept and whatever the address', () => {
      const folder = mkdtempSync(path.join(os.tmpdir(), 'authority-'));
      const caFile = path.join(folder, 'ca.crt');
      writeFileSync(caFile, PEM.replaceAll('\n', '\r\n'));
      const labels = [
        labelFor({ caData: base64(PEM) }),
        labelFor({ caFile, server: 'https://other.invalid' }),
      ];
      rmSync(folder, { recursive: true });
      expect(labels).toEqual(['25e7d846e1421b5b34dfb7eb4307dcea', '25e7d846e1421b5b34dfb7eb4307dcea']);
      expect(() => labelFor({ caFile })).toThrow(fault('LOGIN_FAILED', 'ca.crt'));
    });

    test('a hash of its address, if it has no authority', () => {
      expect(labelFor({ server: 'https://hub.invalid:443/one/' })).toBe('b3ba540c791e9a0f800f663aea3dfdf9');
    });

    test('nothing, if two clients reach one cluster', () => {
      expect(labelFor({ caData: base64(PEM) }, clientOf({ caData: base64(PEM) }))).toBeUndefined();
    });
  });

  test("an owner may not mark its own namespace, through a second client of its registry's cluster", () => {
    const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
    const kubeConfig = {
      getCurrentCluster: () => ({ server: 'https://hub.invalid' }),
      applyToHTTPSOptions() {},
    };
    const [one, two] = [{ client: connect(kubeConfig) }, { client: connect(kubeConfig) }];
    const markIn = (children) => () =>
      operator(one, children, { kinds: [NAMESPACE] }).dependents.mark(
        changed({}, { namespace: 'shop', name: 'n', uid: 'u' }),
        { ...NAMESPACE, metadata: { name: 'shop' } },
      );
    expect(markIn(two)).toThrow(fault('INVALID_OBJECT', 'its own namespace'));
    expect(markIn(edge)).not.toThrow();
  });
});
