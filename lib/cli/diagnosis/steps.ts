// The steps that a whole trace calls for, each once, also those of objects that the tree leaves out.
import type { Flags } from '../arguments';
import { groupBy } from '../fields';
import { typeName } from '../kinds';
import type { Step } from '../layout';
import { removeAllCommand, removeCommand } from '../suggest';
import type { KeyTrace, Trace } from './trace';

/** More removals of one key from one kind than this become one `remove --all`. */
const MAX_SINGLE_REMOVALS = 3;
const MAX_COMMANDS = 5;

interface Entry extends Step {
  /** Set if the step is the removal of this key. */
  removes?: { object: Trace; key: string };
}

/** Every object in the trace, parents first. */
export function* objectsOf(trace: Trace): Generator<Trace> {
  yield trace;
  for (const { blockers } of trace.finalizers) for (const blocker of blockers) yield* objectsOf(blocker);
  for (const object of trace.wouldWaitFor ?? []) yield* objectsOf(object);
}

/** Repairs come before any step that forces a key. */
export function stepsOf(flags: Flags, root: Trace): Step[] {
  const [repairs, forced, last]: [Entry[], Entry[], Entry[]] = [[], [], []];
  for (const object of objectsOf(root)) {
    for (const { notes } of [object, ...object.finalizers])
      for (const { next } of notes) if (next) repairs.push(next);
    for (const key of object.finalizers) {
      const next = key.next && entryFor(flags, key.next, object, key);
      if (next) (next.removes ? forced : repairs).push(next);
      if (key.lastResort) last.push(entryFor(flags, key.lastResort, object, key));
    }
  }
  const groups = groupBy([...repairs, ...forced, ...last], ({ advice }) => advice);
  return [...groups].map(([advice, entries]) => {
    const commands = [...new Set(commandsOf(flags, entries))];
    const more = commands.length - MAX_COMMANDS;
    return {
      advice,
      commands: more > 0 ? [...commands.slice(0, MAX_COMMANDS), `# and ${more} more`] : commands,
    };
  });
}

function entryFor(flags: Flags, step: Step, object: Trace, { key }: KeyTrace): Entry {
  return step.commands[0] === removeCommand(flags, object, key)
    ? { ...step, removes: { object, key } }
    : step;
}

function commandsOf(flags: Flags, entries: readonly Entry[]): string[] {
  const byKind = groupBy(entries, ({ removes }) => (removes ? typeName(removes.object) : ''));
  return [...byKind.values()].flatMap((group) => {
    const [first, ...others] = group.flatMap(({ removes }) => removes ?? []);
    if (!first || group.length <= MAX_SINGLE_REMOVALS) return group.flatMap(({ commands }) => commands);
    return removeAllCommand(flags, [first.object, ...others.map(({ object }) => object)], first.key);
  });
}
