// One child: what is kept of it from a list, and the two writes that end its tie to an owner.
import { Fault, isFault } from '../../base/fault';
import {
  describeRef,
  isTerminating,
  type KubeObject,
  type ObjectRef,
  refTo,
  type Resource,
} from '../../base/object';
import type { Api } from '../../cluster/api';
import { type PatchOp, unchanged } from '../../cluster/patches';
import { keyAndClusterOf, type Mark, markPaths, readMark } from './marks';

/** How often a child that changes under us is listed and judged again in one call. */
export const ROUNDS = 3;

/** A well-marked child, as it was listed. */
export interface Child {
  ref: ObjectRef;
  resourceVersion: string;
  terminating: boolean;
  /** In milliseconds since 1970. NaN if the server did not say. */
  createdAt: number;
  mark: Mark;
  /** The mark's optional labels. */
  key: string | undefined;
  cluster: string | undefined;
  markPaths: string[];
}

export type Outcome = 'done' | 'missing' | 'changed';

/** Throws if the listed object's mark is malformed, or if no write to it could be guarded. */
export function toChild(kind: Resource, object: KubeObject): Child {
  const ref = refTo(kind, object);
  const mark = readMark(object, ref);
  const { resourceVersion, creationTimestamp = NaN } = object.metadata ?? {};
  if (!ref.uid || !resourceVersion) {
    throw new Fault(
      'BAD_REPLY',
      `Kept ${describeRef(ref)}: the server gave it no uid or no resourceVersion, so a delete could hit ` +
        'another object. Take its kind out of `kinds`.',
    );
  }
  return {
    ref,
    resourceVersion,
    terminating: isTerminating(object),
    createdAt: new Date(creationTimestamp).getTime(),
    mark,
    ...keyAndClusterOf(object),
    markPaths: markPaths(object),
  };
}

/** Deletes the child only as it was listed: a claim changes its resourceVersion, and a re-creation its uid. */
export function deleteChild(
  api: Api,
  { ref, resourceVersion }: Child,
  signal?: AbortSignal,
): Promise<Outcome> {
  return outcomeOf(api.delete(ref, { resourceVersion, signal }));
}

export function removeMark(api: Api, child: Child, signal?: AbortSignal): Promise<Outcome> {
  const ops = unmarkOps(child.resourceVersion, child.markPaths);
  return outcomeOf(api.patch(child.ref, ops, { metadataOnly: true, signal }));
}

/** Unmarks an object only as it was read, so that a new owner's mark stays. */
export function unmarkOps(resourceVersion: string | undefined, paths: readonly string[]): PatchOp[] {
  return [
    unchanged({ metadata: { resourceVersion } }),
    ...paths.map((path): PatchOp => ({ op: 'remove', path })),
  ];
}

async function outcomeOf(write: Promise<unknown>): Promise<Outcome> {
  try {
    return (await write) ? 'done' : 'missing';
  } catch (err) {
    if (isFault(err, 'CONFLICT')) return 'changed';
    throw err;
  }
}

export function keptChanging(ref: ObjectRef): Fault {
  return new Fault(
    'CONFLICT',
    `Kept ${describeRef(ref)}: it is no longer wanted, but it changed before each of ${ROUNDS} tries. Try ` +
      'again; if this lasts, look for a controller that still writes to it.',
  );
}

/** One ABORTED fault, in place of one for each request that the signal stopped. */
export function withOneAbort(errors: readonly Error[]): Error[] {
  const first = errors.find((err) => isFault(err, 'ABORTED'));
  return errors.filter((err) => err === first || !isFault(err, 'ABORTED'));
}
