// The handler: deletes or unmarks one owner's children, and waits until the server lists none.
import { abortedBy, toFault } from '../../base/fault';
import { describeRef, type KubeObject } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import type { HandlerResult } from '../../registry/types';
import { deleteChild, IN_FLIGHT, removeMark, ROUNDS } from './children';
import { markFor } from './marking';
import { firstFew } from './names';
import { retains, type Settings } from './settings';
import type { OwnedChildren, SharedList } from './shared-list';

export async function cleanUp(
  settings: Settings,
  lists: readonly SharedList[],
  owner: KubeObject,
  signal: AbortSignal | undefined,
): Promise<HandlerResult | undefined> {
  const mark = markFor(settings, owner);
  const retained = retains(settings, owner);
  const write = retained ? removeMark : deleteChild;

  /** An accepted delete proves nothing, since the child may have finalizers. Only the next list does. */
  async function clearKind(list: SharedList): Promise<OwnedChildren> {
    for (let round = 0; ; round++) {
      const { children, faults } = await list.childrenOf(mark, signal);
      const due = children.filter(({ terminating }) => retained || !terminating);
      if (due.length === 0 || round === ROUNDS) return { children, faults };
      await forEachBounded(due, IN_FLIGHT, async (child) => {
        await write(settings.api, child, signal).catch((err: unknown) => faults.push(toFault(err)));
      });
      if (faults.length > 0) return { children, faults };
    }
  }

  // Side by side, so that a kind whose API hangs does not use up the others' time.
  const outcomes = await Promise.all(lists.map(clearKind));
  // One fault, in place of one for each request that the signal stopped.
  if (signal?.aborted) throw abortedBy(signal);
  const [fault, ...others] = outcomes.flatMap(({ faults }) => faults);
  if (fault && others.length === 0) throw fault;
  if (fault) throw new AggregateError([fault, ...others], `${others.length + 1} faults. ${fault.message}`);
  const left = outcomes.flatMap(({ children }) => children.map(({ ref }) => describeRef(ref)));
  return left.length > 0 ? { requeue: true, message: `dependents left: ${firstFew(left)}` } : undefined;
}
