// The handler: deletes one owner's children, and waits until the server lists none.
import { abortedBy, type Fault, toFault } from '../../base/fault';
import { describeRef, type KubeObject, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import type { Api } from '../../cluster/api';
import type { HandlerResult } from '../../registry/types';
import { type Child, deleteChild, IN_FLIGHT, listChildren, ROUNDS } from './children';
import { type Family, markFor } from './family';
import { addressOf, malformed, type Mark, uidSelector } from './marks';
import { firstFew } from './names';

export async function cascade(
  family: Family,
  owner: KubeObject,
  signal: AbortSignal | undefined,
): Promise<HandlerResult | undefined> {
  const mark = markFor(family, owner);
  // Side by side, so that a kind whose API hangs does not use up the others' time.
  const outcomes = await Promise.all(family.kinds.map((kind) => clearKind(family.api, kind, mark, signal)));
  // One fault, in place of one for each request that the signal stopped.
  if (signal?.aborted) throw abortedBy(signal);
  const [fault, ...others] = outcomes.flatMap(({ faults }) => faults);
  if (fault && others.length === 0) throw fault;
  if (fault) throw new AggregateError([fault, ...others], `${others.length + 1} faults. ${fault.message}`);
  const left = outcomes.flatMap(({ children }) => children.map(({ ref }) => describeRef(ref)));
  return left.length > 0 ? { requeue: true, message: `dependents left: ${firstFew(left)}` } : undefined;
}

/** An accepted delete proves nothing, since the child may have finalizers. Only the next list does. */
async function clearKind(
  api: Api,
  kind: Resource,
  mark: Mark,
  signal: AbortSignal | undefined,
): Promise<{ children: Child[]; faults: Fault[] }> {
  for (let round = 0; ; round++) {
    const { children, faults } = await listChildren(api, kind, uidSelector(mark), signal);
    const doomed: Child[] = [];
    for (const child of children) {
      if (addressOf(child.mark) !== addressOf(mark))
        faults.push(malformed(child.ref, "its mark has this owner's uid but another kind or name"));
      else if (!child.terminating) doomed.push(child);
    }
    if (doomed.length === 0 || round === ROUNDS) return { children, faults };
    await forEachBounded(doomed, IN_FLIGHT, async (child) => {
      await deleteChild(api, child, signal).catch((err: unknown) => faults.push(toFault(err)));
    });
    if (faults.length > 0) return { children, faults };
  }
}
