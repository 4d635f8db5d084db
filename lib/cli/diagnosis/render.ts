import { describeRef } from '../../base/object';
import { some } from '../../base/text';
import { cutMessage } from '../../reporting/missing-key';
import type { Flags } from '../arguments';
import { groupBy } from '../fields';
import { isKind } from '../kinds';
import { age, type Branch, count, stepLines, tree, wrap } from '../layout';
import { describeController } from './controller/verdict';
import { type Group, grouper } from './groups';
import { CLOUD, knownKey } from './known-keys';
import type { Note } from './notes';
import { describeReport } from './reports';
import { stepsOf } from './steps';
import { deleteTime, waitsForSibling } from './summary';
import { type KeyTrace, objectsOf, type Trace } from './tree';

const NAMES_SHOWN = 5;
/** Of the groups under one key: how many are shown that hold the same keys, and how many in all. */
const GROUPS_ALIKE = 3;
const GROUPS_SHOWN = 12;
/** A shorter finding is repeated, since a pointer to it would be no shorter. */
const REPEATED_LENGTH = 60;

const MISTAKE =
  'Deleted by mistake? Back up first: the steps below let the deletion go on, and its cleanup may destroy data.';

/** The tree, and then the steps that it calls for. `partial` says that some kinds could not be read. */
export function renderTrace(root: Trace, flags: Flags, width: number, partial: boolean): string[] {
  const lines = tree(branchesOf(root), width);
  const isLive = root.uid !== '' && !root.deletionTimestamp;
  if (isLive) lines.push('', ...forecast(root, width, partial));
  const steps = stepsOf(flags, root).flatMap((step) => stepLines(step, width));
  if (steps.length === 0) return lines;
  const isGoing = [...objectsOf(root)].some(({ deletionTimestamp }) => deletionTimestamp);
  return [...lines, '', ...(isGoing ? wrap(MISTAKE, width) : []), 'Next:', ...steps];
}

function branchesOf(root: Trace): Branch {
  const groups = grouper(root);
  // Each cause is given once, however many objects share it.
  const said = new Set<string>();
  const isNew = (text: string): boolean => said.size < said.add(text).size;

  function ofNote({ message, serverMessage }: Note): Branch {
    if (message.length > REPEATED_LENGTH && !isNew(message)) return { text: 'held up as above' };
    const words = serverMessage && `the server says: ${serverMessage}`;
    return { text: message, children: words && isNew(words) ? [{ text: words }] : [] };
  }

  /** The first object's findings stand for the group's. */
  function ofGroup(group: Group): Branch {
    const [first] = group;
    if (groups.isRepeat(first)) return { text: `${namesOf(group)} (see above)` };
    // A namespace's conditions are notes of its key.
    const reports = (first.reports ?? []).filter(
      ({ source }) => source === 'event' || !isKind(first, 'Namespace'),
    );
    const children = [
      ...first.notes.map(ofNote),
      ...reports.map((report, at) => ({
        text: example(group, (trace) => trace.reports?.[at]?.message) + describeReport(report),
      })),
      ...ofKeys(group),
      ...ofObjects(first.wouldWaitFor ?? []),
    ];
    return { text: `${namesOf(group)} (${stateOf(group)})`, children };
  }

  function ofObjects(traces: readonly Trace[]): Branch[] {
    const all = groups.groupsOf(
      [...new Map(traces.toReversed().map((trace) => [trace.uid, trace])).values()].reverse(),
    );
    const keysOf = ([first]: Group): string => first.finalizers.map(({ key }) => key).join();
    const few = [...groupBy(all, keysOf).values()].flatMap((alike) =>
      alike.toSorted((a, b) => b.length - a.length).slice(0, GROUPS_ALIKE),
    );
    const shown = new Set(few.slice(0, GROUPS_SHOWN));
    const hidden = all.filter((group) => !shown.has(group)).flat().length;
    return [
      ...all.filter((group) => shown.has(group)).map(ofGroup),
      ...(hidden > 0 ? [{ text: `and ${hidden} more, for other reasons ("-o json" has them all)` }] : []),
    ];
  }

  /** Keys that only wait for the same other keys share a line. */
  function ofKeys(group: Group): Branch[] {
    const [first] = group;
    const lineOf = (key: KeyTrace): string =>
      waitsForSibling(first, key) ? JSON.stringify([key.manager, key.reason, key.caughtUp]) : key.key;
    return [...groupBy(first.finalizers, lineOf).values()].map((keys) => {
      const [trace] = keys;
      const { manager, reason, reasonTime, caughtUp, notes } = trace;
      const keyOf = (one: Trace): KeyTrace | undefined => one.finalizers.find(({ key }) => key === trace.key);
      const facts = [
        caughtUp && 'caught up',
        manager && `added by ${manager}`,
        reasonTime && `said ${age(reasonTime)} ago`,
      ].filter(Boolean);
      const names = keys.map(({ key }) => key).join(', ');
      const text = `${names}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}${reason ? `: ${example(group, (one) => keyOf(one)?.reason)}${cutMessage(reason)}` : ''}`;
      const blockers = group.flatMap((one) => keyOf(one)?.blockers ?? []);
      const own = isWorthSaying(first, trace) ? [ofController(trace)] : [];
      // What a namespace or a CRD holds needs no second mention once its owner has shown it.
      const listed =
        first === root && knownKey(trace.key) ? blockers.filter((one) => !groups.isRepeat(one)) : blockers;
      return {
        text,
        children: [...own, ...notes.map(ofNote), ...ofObjects(listed.length > 0 ? listed : blockers)],
      };
    });
  }

  function ofController({ controller }: KeyTrace): Branch {
    const { verdict, evidence } = controller;
    const text = `controller ${describeController(controller)}`;
    if (!isNew(text)) return { text: `controller ${verdict}` };
    if (verdict !== 'unknown' || (evidence.length < 2 && !evidence[0]?.includes(': '))) return { text };
    return {
      text: 'controller unknown, on this evidence:',
      children: evidence.map((line) => ({ text: line })),
    };
  }

  return ofGroup([root]);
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
    .flatMap((object) => object.finalizers.filter((key) => isWorthSaying(object, key)))
    .filter((key) => key.controller.verdict !== 'running');
  const byKey = groupBy(doubtful, ({ key, controller }) => `${key}: controller ${controller.verdict}`);
  if (byKey.size > 0) lines.push('', 'No running controller was found for:');
  for (const [text, { length }] of byKey)
    lines.push(...wrap(`${text} (${count(length, 'object')})`, width, '- '));
  return lines;
}

/** Kubernetes' own controllers are hidden on most clusters, and seldom the cause. Nor is a hold's. */
function isWorthSaying(object: Trace, trace: KeyTrace): boolean {
  const { key, reason, controller } = trace;
  if (controller.verdict === 'down') return true;
  const known = knownKey(key);
  if (known) return (known.component ?? CLOUD) === CLOUD && controller.evidence.length > 0;
  if (reason?.startsWith('held for ')) return false;
  return controller.verdict === 'absent' || !waitsForSibling(object, trace);
}

/** What goes before a text that is only the first object's. */
function example(group: Group, textOf: (trace: Trace) => unknown): string {
  return group.some((trace) => textOf(trace) !== textOf(group[0])) ? 'for example, ' : '';
}

/** `ConfigMap shop/a, shop/b and 7 more of kind ConfigMap; Secret shop/c`. */
function namesOf(group: Group): string {
  const kinds = [...groupBy(group, ({ kind }) => kind).values()];
  const limit = Math.ceil(NAMES_SHOWN / kinds.length);
  const parts = kinds.slice(0, NAMES_SHOWN).map((ofKind) => {
    const [{ kind }] = ofKind;
    const names = ofKind
      .slice(0, limit)
      .map((trace) => describeRef(trace).slice(kind.length + 1))
      .sort();
    const more = ofKind.length - limit;
    return `${kind} ${names.join(', ')}${more > 0 ? ` and ${more} more of kind ${kind}` : ''}`;
  });
  const rest = kinds.slice(NAMES_SHOWN);
  const others = some(rest.map(([{ kind }]) => kind));
  return parts.join('; ') + (others && `; and ${rest.flat().length} of other kinds: ${others}`);
}

/** The oldest object comes first. */
function stateOf([first, ...others]: Group): string {
  if (first.deletionTimestamp)
    return `terminating for ${others.length > 0 ? 'up to ' : ''}${age(deleteTime(first))}`;
  return first.uid ? 'not deleted' : 'does not exist';
}
