// The handler: deletes or unmarks one owner's children, and waits until the server lists none.
import { BoundedMap } from '../../base/bounded-map';
import { abortedBy, type Fault, toFault } from '../../base/fault';
import { describeRef, type KubeObject } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { printable } from '../../base/text';
import type { HandlerContext, HandlerResult } from '../../registry/types';
import { clearThroughCache } from './cached-cleanup';
import { type Child, deleteChild, type Outcome, removeMark, ROUNDS } from './children';
import { markFor } from './marking';
import { type Mark, SELECTING } from './marks';
import { firstFew } from '../names';
import { IN_FLIGHT } from '../limits';
import { retains, type Settings } from './settings';
import { type OwnedChildren, SharedList } from './shared-list';

type Left = Pick<OwnedChildren, 'children' | 'faults'>;

export function createCleanup(
  settings: Settings,
): (
  owner: KubeObject,
  context?: Partial<Pick<HandlerContext, 'key' | 'signal'>>,
) => Promise<HandlerResult | undefined> {
  const lists = settings.kinds.map((kind) => ({
    current: new SharedList(settings, kind, 'current'),
    cached: new SharedList(settings, kind, 'cache'),
    byName: new SharedList(settings, kind, 'current', SELECTING.name),
  }));
  const warned = new BoundedMap<string, true>(1000);
  let running = 0;

  /** A handler that succeeds has no other way to report. */
  function warnOnce(owner: Mark, [first, ...others]: Fault[]): void {
    if (!first || warned.has(first.message)) return;
    warned.set(first.message, true);
    const more = others.length > 0 ? ` The same goes for ${others.length} more.` : '';
    const text = `${describeRef(owner)} does not wait for an object that only has its uid label. ${first.message}${more}`;
    process.emitWarning(printable(text), { code: 'KUBE_FINALIZERS_STRAY_MARK' });
  }

  return async (owner, { key, signal } = {}) => {
    const mark = markFor(settings, owner);
    const retained = retains(settings, owner);
    const remove = (child: Child): Promise<Outcome> =>
      (retained ? removeMark : deleteChild)(settings.api, child, signal);
    const isOurs = (child: Child): boolean =>
      settings.keys.isForHandler(child, owner, key) &&
      (child.mark.uid === mark.uid || !settings.ownersCluster.excludes(child));
    const list = (shared: SharedList) => async (): Promise<OwnedChildren> => {
      const found = await shared.childrenOf(mark, signal);
      warnOnce(mark, found.strays);
      return { ...found, children: found.children.filter(isOurs) };
    };
    // The cache can cost further requests, which pay only in a crowd.
    const crowded = running++ > 0;
    async function clear({ current, cached, byName }: (typeof lists)[number]): Promise<Left> {
      const left =
        crowded && (await clearThroughCache(list(cached), remove))
          ? { children: [], faults: [] }
          : await clearKind(list(current), remove, retained);
      if (!retained || left.children.length + left.faults.length > 0) return left;
      // A restored owner may not have claimed its children yet. Once it is gone, a sweep would delete them.
      return clearKind(list(byName), remove, retained);
    }
    // Side by side, so that a kind whose API hangs does not use up the others' time.
    const outcomes = await Promise.all(lists.map(clear)).finally(() => running--);
    // One fault, in place of one for each request that the signal stopped.
    if (signal?.aborted) throw abortedBy(signal);
    return answerFor(outcomes);
  };
}

/** An accepted delete proves nothing, since the child may have finalizers. Only the next list does. */
async function clearKind(
  list: () => Promise<OwnedChildren>,
  remove: (child: Child) => Promise<Outcome>,
  alsoTerminating: boolean,
): Promise<Left> {
  for (let round = 0; ; round++) {
    const { children, faults } = await list();
    const due = children.filter(({ terminating }) => alsoTerminating || !terminating);
    if (due.length === 0 || round === ROUNDS) return { children, faults };
    await forEachBounded(due, IN_FLIGHT, async (child) => {
      await remove(child).catch((err: unknown) => faults.push(toFault(err)));
    });
    if (faults.length > 0) return { children, faults };
  }
}

function answerFor(outcomes: Left[]): HandlerResult | undefined {
  const [fault, ...others] = outcomes.flatMap(({ faults }) => faults);
  if (fault && others.length === 0) throw fault;
  if (fault) throw new AggregateError([fault, ...others], `${others.length + 1} faults. ${fault.message}`);
  const left = outcomes.flatMap(({ children }) => children.map(({ ref }) => describeRef(ref)));
  return left.length > 0 ? { requeue: true, message: `dependents left: ${firstFew(left)}` } : undefined;
}
