import { describeRef } from '../../base/object';
import { cut } from '../../base/text';
import type { Flags } from '../arguments';
import { groupBy } from '../fields';
import { isKind } from '../kinds';
import { age, type Branch, count, stepLines, tree, wrap } from '../layout';
import { describeController } from './controller/verdict';
import { knownKey } from './known-keys';
import type { Note } from './notes';
import { describeReport } from './reports';
import { objectsOf, stepsOf } from './steps';
import { deleteTime } from './summary';
import type { KeyTrace, Trace } from './trace';

/** A namespace can hold thousands of objects that are stuck for one reason. */
const SHOWN_PER_KIND = 5;

/** The tree, and then the steps that it calls for. `partial` says that some kinds could not be read. */
export function renderTrace(root: Trace, flags: Flags, width: number, partial: boolean): string[] {
  const lines = tree(branchesOf(root), width);
  if (root.uid && !root.deletionTimestamp) lines.push('', ...forecast(root, width, partial));
  const steps = stepsOf(flags, root).flatMap((step) => stepLines(step, width));
  return steps.length > 0 ? [...lines, '', 'Next:', ...steps] : lines;
}

function branchesOf(root: Trace): Branch {
  // Evidence and the server's words are given once, however many objects share them.
  const said = new Set<string>();
  const isNew = (text: string): boolean => said.size < said.add(text).size;

  function ofNote({ message, serverMessage }: Note): Branch {
    const words = serverMessage && `the server says: ${serverMessage}`;
    return { text: message, children: words && isNew(words) ? [{ text: words }] : [] };
  }

  function ofObject(trace: Trace): Branch {
    // A namespace's conditions are notes of its key.
    const reports = (trace.reports ?? []).filter(
      ({ source }) => source === 'event' || !isKind(trace, 'Namespace'),
    );
    const children = [
      ...trace.notes.map(ofNote),
      ...reports.map((report) => ({ text: describeReport(report) })),
      ...trace.finalizers.map(ofKey),
      ...ofObjects(trace.wouldWaitFor ?? []),
    ];
    return { text: `${describeRef(trace)} (${stateOf(trace)})`, children };
  }

  function ofObjects(traces: readonly Trace[]): Branch[] {
    const groups = [...groupBy(traces, ({ kind }) => kind)];
    const shown = new Set(groups.flatMap(([, group]) => group.slice(0, SHOWN_PER_KIND)));
    const hidden = groups
      .filter(([, group]) => group.length > SHOWN_PER_KIND)
      .map(([kind, { length }]) => ({
        text: `and ${length - SHOWN_PER_KIND} more of kind ${kind} ("-o json" has them all)`,
      }));
    return [...traces.filter((trace) => shown.has(trace)).map(ofObject), ...hidden];
  }

  function ofKey(trace: KeyTrace): Branch {
    const { key, manager, reason, reasonTime, caughtUp, controller, notes, blockers } = trace;
    const facts = [
      caughtUp && 'caught up',
      manager && `added by ${manager}`,
      reasonTime && `said ${age(reasonTime)} ago`,
    ].filter(Boolean);
    const text = `${key}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}${reason ? `: ${cut(reason)}` : ''}`;
    const verdict = `controller ${describeController(controller)}`;
    const own = isWorthSaying(trace)
      ? [{ text: isNew(verdict) ? verdict : `controller ${controller.verdict}` }]
      : [];
    return { text, children: [...own, ...notes.map(ofNote), ...ofObjects(blockers)] };
  }

  return ofObject(root);
}

function forecast(root: Trace, width: number, partial: boolean): string[] {
  const objects = [...objectsOf(root)];
  const hasFindings = objects.some(({ notes }) => notes.some(({ next }) => next));
  const holding = root.wouldWaitFor?.length ?? 0;
  let wait = root.finalizers.length > 0 ? 'A deletion would wait for the keys above.' : 'It has no keys.';
  if (root.wouldWaitFor) {
    const among = partial ? ', among the kinds that could be read' : '';
    wait = `A deletion would remove all its objects. ${holding > 0 ? `It would wait for the keys on ${holding} of them` : 'None of them holds a key'}${among}.`;
  }
  const lines = wrap(
    `It is not being deleted. ${wait}${hasFindings ? ' Deal with the findings above first.' : ''}`,
    width,
  );

  const doubtful = objects
    .flatMap(({ finalizers }) => finalizers)
    .filter((key) => isWorthSaying(key) && key.controller.verdict !== 'running');
  const byKey = groupBy(doubtful, ({ key, controller }) => `${key}: controller ${controller.verdict}`);
  if (byKey.size > 0) lines.push('', 'No running controller was found for:');
  for (const [text, { length }] of byKey)
    lines.push(...wrap(`${text} (${count(length, 'object')})`, width, '- '));
  return lines;
}

/** Kubernetes' own controllers are hidden on most clusters, and seldom the cause. */
function isWorthSaying({ key, controller, blockers }: KeyTrace): boolean {
  return controller.verdict === 'down' || (!knownKey(key) && blockers.length === 0);
}

function stateOf(trace: Trace): string {
  if (trace.deletionTimestamp) return `terminating for ${age(deleteTime(trace))}`;
  return trace.uid ? 'not deleted' : 'does not exist';
}
