import { Fault, isFault, toFault } from '../../base/fault';
import { describeRef, isTerminating, type ObjectRef, refTo, type Resource } from '../../base/object';
import type { Api } from '../../cluster/api';
import { listMetadata } from '../../cluster/list';
import { type Mark, readMark } from './marks';

/** How many objects are worked on at once. */
export const IN_FLIGHT = 16;
/** How often a child that changes under us is listed and judged again in one call. */
export const ROUNDS = 3;

/** A well-marked child, as it was listed. */
export interface Child {
  ref: ObjectRef;
  resourceVersion: string;
  terminating: boolean;
  mark: Mark;
}

/** The selected children in every namespace. A bad mark, or a list that failed, is a fault. Never rejects. */
export async function listChildren(
  api: Api,
  kind: Resource,
  labelSelector: string,
  signal?: AbortSignal,
): Promise<{ children: Child[]; faults: Fault[] }> {
  const children: Child[] = [];
  const faults: Fault[] = [];
  try {
    for await (const object of listMetadata(api, kind, { labelSelector, signal })) {
      try {
        const ref = refTo(kind, object);
        const mark = readMark(object, ref);
        const resourceVersion = object.metadata?.resourceVersion;
        if (!ref.uid || !resourceVersion) throw unguardable(ref);
        children.push({ ref, resourceVersion, terminating: isTerminating(object), mark });
      } catch (err) {
        faults.push(toFault(err));
      }
    }
  } catch (err) {
    faults.push(toFault(err));
  }
  return { children, faults };
}

/** Deletes the child only as it was listed: a claim changes its resourceVersion, and a re-creation its uid. */
export async function deleteChild(
  api: Api,
  { ref, resourceVersion }: Child,
  signal?: AbortSignal,
): Promise<'deleted' | 'missing' | 'changed'> {
  try {
    return (await api.delete(ref, { resourceVersion, signal })) ? 'deleted' : 'missing';
  } catch (err) {
    if (isFault(err, 'CONFLICT')) return 'changed';
    throw err;
  }
}

function unguardable(ref: ObjectRef): Fault {
  return new Fault(
    'BAD_REPLY',
    `Kept ${describeRef(ref)}: the server gave it no uid or no resourceVersion, so a delete could hit ` +
      'another object. Take its kind out of `kinds`.',
  );
}
