// The steps that a whole trace calls for: each once, for all the objects that need it, the most harmful last.
import type { Flags } from '../arguments';
import { groupBy } from '../fields';
import { typeName } from '../kinds';
import type { Step } from '../layout';
import { joinCommands, removeAllCommand, removeCommand } from '../suggest';
import { objectsOf, type Trace } from './tree';

/** More removals of one key than this become one `remove --all`. */
const MAX_SINGLE_REMOVALS = 3;
const MAX_COMMANDS = 5;

/** Steps are taken in this order. */
const Harm = { none: 0, repair: 1, destroy: 2, force: 3 } as const;

interface Entry extends Step {
  harm: number;
  /** Set if the step is the removal of this key. */
  removes?: { object: Trace; key: string };
}

export function stepsOf(flags: Flags, root: Trace): Step[] {
  const objects = [...objectsOf(root)];
  const entries = objects.flatMap((object) => [
    ...object.notes.flatMap(({ next }) => (next ? entryFor(flags, next, object) : [])),
    ...object.finalizers.flatMap(({ key, notes, next, lastResort }) =>
      [...notes.map((note) => note.next), next, lastResort].flatMap((step) =>
        step ? entryFor(flags, step, object, key) : [],
      ),
    ),
  ]);
  entries.sort((a, b) => a.harm - b.harm);
  return [...groupBy(entries, ({ advice }) => advice)].map(([advice, group]) => {
    const commands =
      removalOfAll(flags, group, objects) ?? joinCommands(group.flatMap((step) => step.commands));
    const shown = commands.slice(0, MAX_COMMANDS);
    return {
      advice,
      commands: commands.length > MAX_COMMANDS ? [...shown, '# "-o json" has the rest'] : shown,
    };
  });
}

function entryFor(flags: Flags, step: Step, object: Trace, key = 'foregroundDeletion'): Entry {
  const { commands } = step;
  if (commands[0] === removeCommand(flags, object, key))
    return { ...step, harm: Harm.force, removes: { object, key } };
  if (step.first) return { ...step, harm: Harm.none };
  const destroys = commands.some((command) => /^kubectl (delete |patch crd\/)| --key /.test(command));
  return { ...step, harm: destroys ? Harm.destroy : Harm.repair };
}

/** Undefined for a few objects, and where `--all` would also reach one whose key must stay. */
function removalOfAll(flags: Flags, entries: readonly Entry[], all: readonly Trace[]): string[] | undefined {
  const removals = entries.flatMap(({ removes }) => removes ?? []);
  if (removals.length <= MAX_SINGLE_REMOVALS) return undefined;
  // `-n` cannot be passed with a cluster-scoped type.
  const groups = groupBy(removals, ({ object, key }) => `${key} ${String(Boolean(object.namespace))}`);
  return [...groups.values()].flatMap(([{ object: first, key }, ...others]) => {
    const objects: [Trace, ...Trace[]] = [first, ...others.map(({ object }) => object)];
    const [types, uids] = [new Set(objects.map(typeName)), new Set(objects.map(({ uid }) => uid))];
    const reachesOthers = all.some(
      (other) =>
        other.deletionTimestamp !== null &&
        !uids.has(other.uid) &&
        types.has(typeName(other)) &&
        other.finalizers.some((held) => held.key === key),
    );
    return reachesOthers
      ? objects.map((object) => removeCommand(flags, object, key))
      : removeAllCommand(flags, objects, key);
  });
}
