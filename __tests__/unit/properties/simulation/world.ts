// The cluster with its one name, every version that it ever stored there, and the other writers.
import { fakeCluster } from 'kube-finalizers/testing';

export const RESOURCE = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' };
const BUCKET = { ...RESOURCE, metadata: { namespace: 'shop', name: 'photos' } };

export const keysOf = (object): string[] => object?.metadata.finalizers ?? [];
export const isDeleted = (object) => Boolean(object.metadata.deletionTimestamp);
export const withKeys = (object, finalizers) => ({ ...object, metadata: { ...object.metadata, finalizers } });

/** What the annotation `catch-up.<key>` says of this very object: 'pending', 'done', 'skipped' or nothing. */
export function recordOf(object, key: string) {
  const [state, uid] = object?.metadata.annotations?.[`catch-up.${key}`]?.split(' ') ?? [];
  return uid === object?.metadata.uid ? state : undefined;
}

export class World {
  readonly cluster = fakeCluster();
  /** Frozen, so that a change to an argument throws. */
  readonly history = [];
  /** The `finalize` call that wrote a version, by that version's metadata. */
  readonly writers = new Map();
  /** Every run of a handler, in any process. */
  readonly runs = [];
  readonly trace: string[] = [];
  readonly violations: string[] = [];
  /** The stored object, if there is one. */
  current;
  /** The missing key that the last result said a key waits for, with the uid of its object. */
  awaited;
  /** Faults have stopped: requests go through and handlers succeed. */
  calm = false;
  private readonly began = Date.now();

  constructor(
    { finalizers, spec },
    readonly reached: Set<string>,
  ) {
    this.cluster.create({ ...withKeys(BUCKET, finalizers), spec });
    this.record('create');
  }

  log(text: string) {
    this.trace.push(`${Date.now() - this.began} ms: ${text}`);
  }

  /** Throwing here would reach the library as a handler's or a request's failure, and be swallowed. */
  demand(holds: unknown, claim: string) {
    if (holds) return;
    this.violations.push(claim);
    this.log(`VIOLATED: ${claim}`);
  }

  /** Call after every write. Says whether it changed anything. */
  record(writer: string) {
    const stored = this.cluster.get(BUCKET);
    if (stored?.metadata['resourceVersion'] === this.current?.metadata.resourceVersion) return false;
    this.current = stored && freeze(stored);
    if (stored) this.history.push(stored);
    this.log(`${writer} -> ${stored ? summary(stored) : 'gone'}`);
    return true;
  }

  rival(write) {
    const { cluster, current } = this;
    if (write.does === 'recreate') {
      // With the same keys in the same places, only the uid tells the two apart.
      const last = this.history.at(-1);
      if (current) cluster.update(withKeys(current, []));
      cluster.delete(BUCKET);
      cluster.create({ ...withKeys(BUCKET, keysOf(last)), spec: last.spec });
    } else if (write.does === 'delete') {
      cluster.delete(BUCKET);
    } else if (current) {
      cluster.update(edited(current, write));
    }
    this.record(`rival: ${write.does}`);
  }
}

function edited(object, { does, id, to, name, at }) {
  const keys = keysOf(object);
  const { metadata, spec, status } = object;
  switch (does) {
    case 'flip':
      return { ...object, spec: { ...spec, [id]: to } };
    case 'insert':
      // A terminating object takes no new key, but it does take a duplicate.
      return isDeleted(object) && !keys.includes(name)
        ? object
        : withKeys(object, keys.toSpliced(at, 0, name));
    case 'remove':
      return withKeys(
        object,
        keys.filter((key) => key !== name),
      );
    case 'cancel': {
      const [record] =
        Object.entries(metadata.annotations ?? {}).find(([, text]) => text === `pending ${metadata.uid}`) ??
        [];
      if (!record) return object;
      const annotations = { ...metadata.annotations, [record]: `skipped ${metadata.uid}` };
      return { ...object, metadata: { ...metadata, annotations } };
    }
    case 'skip': {
      const annotations = { ...metadata.annotations, [`catch-up.${name}`]: `skipped ${metadata.uid}` };
      return { ...object, metadata: { ...metadata, annotations } };
    }
    case 'rotate':
      return withKeys(object, [...keys.slice(1), ...keys.slice(0, 1)]);
    default: {
      const mark = `rival${metadata.resourceVersion}`;
      return {
        ...object,
        metadata: { ...metadata, annotations: { ...metadata.annotations, [mark]: 'x' } },
        status: { ...status, [mark]: 'x', conditions: [{ type: mark }, ...(status?.conditions ?? [])] },
      };
    }
  }
}

export function summary(object) {
  const { uid, resourceVersion, annotations } = object.metadata;
  const state = isDeleted(object) ? 'terminating' : 'live';
  const text = JSON.stringify([keysOf(object), object.spec, annotations]);
  return `v${resourceVersion} ${state} ${text.replaceAll(` ${uid}`, '')}`;
}

function freeze(value) {
  for (const child of Object.values(value)) if (typeof child === 'object' && child) freeze(child);
  return Object.freeze(value);
}
