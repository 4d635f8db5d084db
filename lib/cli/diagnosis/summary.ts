// What one object says about itself. These types are the command's JSON output.
import {
  deletedAt,
  describeRef,
  finalizersOf,
  graceEndsAt,
  hasFinalizer,
  type KubeObject,
  type ObjectRef,
  refTo,
} from '../../base/object';
import { some } from '../../base/text';
import { PENDING_PREFIX, pendingAnnotation } from '../../reporting/annotations';
import { CATCH_UP_PREFIX, caughtUpKeys } from '../../reporting/catch-up';
import { type Holder, readHolders } from '../../reporting/holds';
import { cutMessage } from '../../reporting/missing-key';
import { listAt, textAt, valueAt } from '../fields';
import { age } from '../layout';
import type { Found } from '../session';
import type { Detailed, NodeState } from './detailed';
import { knownKey } from './known-keys';
import { describeReport, type Report } from './reports';

/** A reason that is younger than this is shown without its age. */
const FRESH_MS = 60_000;

export interface KeySummary {
  key: string;
  manager: string | null;
  reason: string | null;
  /** It is not in `metadata.finalizers`: its controller runs it all the same, while another key holds. */
  caughtUp?: true;
}

export interface Summary extends ObjectRef {
  deletionTimestamp: string | null;
  /** The time of the delete, where a grace period puts `deletionTimestamp` later. */
  deletedAt?: string;
  /** It is within its grace period, and so not stuck. */
  shuttingDown?: true;
  finalizers: KeySummary[];
  reports?: Report[];
  node?: NodeState;
}

export function summarize({ kind, object, specKeys = [], reports = [], node }: Detailed): Summary {
  const finalizers = [...new Set([...keysOf(object), ...specKeys])].map((key) => {
    const summary = summarizeKey(object, key);
    return { ...summary, reason: summary.reason ?? heldFor({ kind, object }, key) ?? null };
  });
  const hasGrace = deletedAt(object) < graceEndsAt(object);
  // This library says the same in an annotation, an Event and a condition.
  const repeats = ({ message }: Report): boolean =>
    finalizers.some(({ key }) => {
      const words = pendingAnnotation(object, key)?.replace(/^\w+: /, '');
      return words && (message.endsWith(words) || (message.includes(key) && message.includes(words)));
    });
  const news = reports.filter((report) => !repeats(report));
  return {
    ...refTo(kind, object),
    deletionTimestamp: (object.metadata?.deletionTimestamp as string | undefined) ?? null,
    ...(hasGrace && { deletedAt: new Date(deletedAt(object)).toISOString().replace('.000', '') }),
    ...(isShuttingDown(object) && { shuttingDown: true }),
    finalizers,
    ...(news.length > 0 && { reports: news }),
    ...(node && { node }),
  };
}

export function isShuttingDown(object: KubeObject): boolean {
  return deletedAt(object) < graceEndsAt(object) && Date.now() < graceEndsAt(object);
}

/** The keys in the object's metadata, and those that are being caught up. */
export function keysOf(object: KubeObject): string[] {
  return [...new Set([...finalizersOf(object), ...caughtUpKeys(object)])];
}

export function summarizeKey(object: KubeObject, key: string): KeySummary {
  const reason = pendingAnnotation(object, key) ?? knownKey(key)?.reason ?? null;
  const caughtUp = !hasFinalizer(object, key) && caughtUpKeys(object).includes(key);
  const manager = textAt(keyWriter(object, key), 'manager') || null;
  return { key, manager, reason, ...(caughtUp && { caughtUp }) };
}

/** The entry in `managedFields` of whoever added the key, or began to catch it up. */
export function keyWriter(object: KubeObject, key: string): unknown {
  return hasFinalizer(object, key)
    ? writerOf(object, 'f:finalizers', `v:${JSON.stringify(key)}`)
    : writerOf(object, 'f:annotations', `f:${CATCH_UP_PREFIX}${key}`);
}

/** The entry of whoever wrote the key's annotation. */
export function reasonWriter(object: KubeObject, key: string): unknown {
  return writerOf(object, 'f:annotations', `f:${PENDING_PREFIX}${key}`);
}

/** When the writer of the key's annotation last changed the object. The reason is at least that old. */
export function reasonTime(object: KubeObject, key: string): string | null {
  return textAt(reasonWriter(object, key), 'time') || null;
}

/** The reports that could be about this key, the best first. One that names only another of the keys is not. */
export function reportsFor({ reports = [], finalizers }: Summary, key: string): Report[] {
  const known = knownKey(key);
  if (known && !known.reported) return [];
  const names = ({ message }: Report, other: string): boolean => message.includes(other);
  return [
    ...reports.filter((report) => names(report, key)),
    ...reports.filter(
      (report) => !finalizers.some((other) => other.key.includes('/') && names(report, other.key)),
    ),
  ];
}

/** One line on why the key stays: its annotation, else a condition or an Event, else what the key means. */
export function bestReason(object: KubeObject, summary: Summary, key: string): string | undefined {
  const pending = pendingAnnotation(object, key);
  if (pending === undefined) {
    const own = summary.finalizers.find((held) => held.key === key)?.reason;
    const report = own && !knownKey(key) ? undefined : reportsFor(summary, key)[0];
    return report ? describeReport(report) : (own ?? undefined);
  }
  const time = reasonTime(object, key);
  return (
    cutMessage(pending) + (time && Date.now() - Date.parse(time) >= FRESH_MS ? ` (${age(time)} ago)` : '')
  );
}

/** `held for Database shop/orders`, if the key is a hold. */
export function heldFor({ kind, object }: Found, key: string): string | undefined {
  const record = readHolders(object, kind.kind, key);
  return record.state === 'held' ? `held for ${describeHolders(record.holders)}` : undefined;
}

export function describeHolders(holders: readonly Holder[]): string {
  const names = holders.map(({ kind, namespace, name, uid }) =>
    describeRef({ kind, namespace, name: name ?? uid }),
  );
  return some(names, 3);
}

/** Whether its controller says that the key only waits for another key, which does not say so itself. */
export function waitsForSibling({ finalizers }: Summary, { reason }: KeySummary): boolean {
  const waits = (text: string | null): boolean => {
    const names =
      /^blocked: (?:waits for|holds the object for) (.*)/.exec(text ?? '')?.[1]?.split(', ') ?? [];
    return finalizers.some(({ key }) => names.includes(key));
  };
  return waits(reason) && finalizers.some((other) => !waits(other.reason));
}

/** When it was deleted. Empty if it is live. */
export function deleteTime(summary: Summary): string {
  return summary.deletedAt ?? summary.deletionTimestamp ?? '';
}

/** Terminating before live, oldest first, and then by name so that two runs agree. */
export function oldestFirst(a: Summary, b: Summary): number {
  const rank = (summary: Summary): string =>
    [deleteTime(summary) || 'live', summary.namespace ?? '', summary.kind, summary.name].join(' ');
  const [first, second] = [rank(a), rank(b)];
  return first < second ? -1 : Number(first > second);
}

/** The server records which field manager wrote each key and each annotation. */
function writerOf(object: KubeObject, ...path: string[]): unknown {
  return listAt(object, 'metadata', 'managedFields').find((entry) =>
    valueAt(entry, 'fieldsV1', 'f:metadata', ...path),
  );
}
