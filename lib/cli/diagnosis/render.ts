import { describeRef } from '../../base/object';
import { cut } from '../../base/text';
import { age, type Branch, tree } from '../layout';
import type { Note, Step } from './causes';
import type { KeyTrace, Trace } from './trace';

/** A namespace can hold thousands of objects that are stuck for one reason. */
const SHOWN_PER_KIND = 5;

/** The tree, and then the steps that it calls for. */
export function renderTrace(root: Trace): string[] {
  const steps = new Map<string, Set<string>>();
  const take = (step: Step | undefined): void => {
    if (step) steps.set(step.advice, new Set([...(steps.get(step.advice) ?? []), ...step.commands]));
  };

  function ofNote({ message, next }: Note): Branch {
    take(next);
    return { text: message };
  }

  function ofObject(trace: Trace): Branch {
    const children = [...trace.notes.map(ofNote), ...trace.finalizers.map(ofKey)];
    return { text: `${describeRef(trace)} (${stateOf(trace)})`, children };
  }

  function ofKey({ key, manager, reason, notes, blockers, next }: KeyTrace): Branch {
    const text = `${key}${manager ? ` (added by ${manager})` : ''}${reason ? `: ${cut(reason)}` : ''}`;
    const counts = new Map<string, number>();
    const shown = blockers.filter(({ kind }) => {
      const count = (counts.get(kind) ?? 0) + 1;
      counts.set(kind, count);
      return count <= SHOWN_PER_KIND;
    });
    const hidden = [...counts]
      .filter(([, count]) => count > SHOWN_PER_KIND)
      .map(([kind, count]) => ({
        text: `and ${count - SHOWN_PER_KIND} more of kind ${kind} ("-o json" has them all)`,
      }));
    const children = [...notes.map(ofNote), ...shown.map(ofObject), ...hidden];
    take(next);
    return { text, children };
  }

  const lines = tree(ofObject(root));
  if (root.uid && !root.deletionTimestamp) {
    const wait = root.finalizers.length > 0 ? 'A deletion would wait for the keys above.' : 'It has no keys.';
    lines.push('', `It is not being deleted. ${wait}`);
  }
  if (steps.size > 0) lines.push('', 'Next:');
  for (const [advice, commands] of steps)
    lines.push(`- ${advice}`, ...[...commands].map((line) => `    ${line}`));
  return lines;
}

function stateOf({ uid, deletionTimestamp }: Trace): string {
  if (deletionTimestamp) return `terminating for ${age(deletionTimestamp)}`;
  return uid ? 'not deleted' : 'does not exist';
}
