// A namespace can hold thousands of objects that are stuck for one cause. They are shown as one.
import { groupBy } from '../fields';
import { objectsOf, type Trace } from './tree';

export type Group = [Trace, ...Trace[]];

/** Returns a function that puts objects with the same keys and the same causes together. */
export function grouper(root: Trace): {
  groupsOf(traces: readonly Trace[]): Group[];
  isRepeat(trace: Trace): boolean;
} {
  // An object can be reached twice, as through its namespace and through its owner. It is followed only once.
  const firsts = new Map<string, Trace>();
  for (const trace of objectsOf(root)) if (!firsts.has(trace.uid)) firsts.set(trace.uid, trace);
  const isRepeat = (trace: Trace): boolean => firsts.get(trace.uid) !== trace && trace.notes.length === 0;

  const ids = new Map<string, number>();
  const causes = new Map<Trace, number>();
  function causeOf(trace: Trace): number {
    const known = causes.get(trace);
    if (known !== undefined) return known;
    // Messages about one cause differ in the object's name, and in counts, times and request ids.
    const general = (text: string | null): string =>
      (text ?? '')
        .split(/([^\w.-]+)/)
        .map((word) => (word === trace.name || /\d/.test(word) ? '#' : word))
        .join('');
    const text = JSON.stringify([
      isRepeat(trace),
      trace.deletionTimestamp === null,
      trace.notes.map(({ message, next }) => [general(message), next?.advice]),
      trace.reports?.map(({ title, message }) => [title, general(message)]),
      trace.finalizers.map(({ key, manager, reason, controller, notes, blockers }) => [
        key,
        manager,
        general(reason),
        controller,
        notes.map(({ message, next }) => [general(message), next?.advice]),
        [...new Set(blockers.map(causeOf))].sort(),
      ]),
    ]);
    const id = ids.get(text) ?? ids.size;
    ids.set(text, id);
    causes.set(trace, id);
    return id;
  }
  return { isRepeat, groupsOf: (traces) => [...groupBy(traces, (trace) => String(causeOf(trace))).values()] };
}
