// What controllers say about an object in its status conditions and Events. All of it is untrusted text.
import { deletedAt, type KubeObject } from '../../base/object';
import { publicText } from '../../base/text';
import { listAt, textAt } from '../fields';
import { age } from '../layout';

export interface Report {
  source: 'condition' | 'event';
  /** `Ready=False (DeleteFailed)`, or `Event DeleteFailed`. */
  title: string;
  message: string;
  /** When the condition last changed, or the Event last happened. */
  time: string | null;
}

export const EVENT = { apiVersion: 'v1', kind: 'Event' };

const MAX_PER_SOURCE = 3;
/** An Event's time comes from its writer's clock. */
const CLOCK_SLACK_MS = 60_000;

// No convention says whether True is good, so a condition's type has to.
const GOOD_WHEN_TRUE =
  /(?<!not|un|in)(ready|synced|available|healthy|succeeded|successful|completed?|reconciled|deleted|finalized|removed|released)$/i;
const BAD_WHEN_TRUE =
  /error|fail|degraded|stalled|stuck|block|delet|terminat|finaliz|cleanup|paused|suspended|^(not|un)(ready|available|healthy)/i;
const FAILURE = /error|fail|denied|forbidden|block|stuck|timeout|timed out|cannot|unable|could not/i;
const DELETION = /delet|clean|finaliz|terminat|destroy|remov|detach|drain/i;
const WAITING = /wait|\bstill\b|in use|remain|refus|reject|protect/i;
/** Where kinds that have no conditions give their reasons. */
const STATUS_MESSAGES = ['status.message', 'status.error', 'status.error.message', 'status.failureMessage'];

/** Every condition with something to say, unless it plainly says that all is well, and a status's own message. */
export function conditionReports(object: KubeObject): Report[] {
  const conditions = listAt(object, 'status', 'conditions').flatMap((condition) => {
    const [type = '', status = '', reason = '', message = ''] = ['type', 'status', 'reason', 'message'].map(
      (name) => textAt(condition, name),
    );
    const time = textAt(condition, 'lastTransitionTime');
    const speaks = message !== '' && (isAboutTrouble(message) || !isAllWell(type, status, reason));
    if (!speaks && !((reason || message) && isTelling(type, status, reason))) return [];
    return report('condition', `${type}${status && `=${status}`}${reason && ` (${reason})`}`, message, time);
  });
  const fields = STATUS_MESSAGES.flatMap((path) => {
    const message = textAt(object, ...path.split('.'));
    return isAboutTrouble(message) ? report('condition', path, message, '') : [];
  });
  return [...conditions, ...fields];
}

/** A Warning Event, unless it was over before the object was deleted. */
export function eventReport(event: KubeObject, object: KubeObject): Report | undefined {
  const time = eventTime(event);
  if (isRemovalEvent(event) || Date.parse(time) < deletedAt(object) - CLOCK_SLACK_MS) return undefined;
  return report('event', `Event ${textAt(event, 'reason')}`, textAt(event, 'message'), time);
}

/** When it last happened. */
export function eventTime(event: KubeObject): string {
  return (
    textAt(event, 'series', 'lastObservedTime') ||
    textAt(event, 'lastTimestamp') ||
    textAt(event, 'eventTime') ||
    textAt(event, 'metadata', 'creationTimestamp')
  );
}

/** The record that `remove` leaves. It is no controller's word, and says nothing of the keys that stay. */
export function isRemovalEvent(event: KubeObject): boolean {
  return (
    textAt(event, 'reason') === 'FinalizerRemoved' &&
    textAt(event, 'source', 'component') === 'kube-finalizers'
  );
}

/** The few that say most about a deletion, the best first, and each message once. */
export function bestReports(reports: readonly Report[]): Report[] {
  const score = ({ title, message }: Report): number =>
    (message ? 4 : 0) + (DELETION.test(title + message) ? 2 : 0) + (FAILURE.test(title + message) ? 1 : 0);
  const timeOf = ({ time }: Report): number => (time ? Date.parse(time) : 0);
  const kept: Report[] = [];
  for (const next of reports.toSorted((a, b) => score(b) - score(a) || timeOf(b) - timeOf(a))) {
    const repeated = kept.some(({ title, message }) => (message || title) === (next.message || next.title));
    if (!repeated && kept.filter(({ source }) => source === next.source).length < MAX_PER_SOURCE)
      kept.push(next);
  }
  return kept;
}

export function describeReport({ title, message, time }: Report): string {
  return `${title}${message && `: ${message}`}${time ? ` (${age(time)} ago)` : ''}`;
}

function isAboutTrouble(message: string): boolean {
  // "No errors" is good news.
  const words = message.slice(0, 2048).replace(/\b(no|not|without|0) (being )?\w+/gi, '');
  return FAILURE.test(words) || DELETION.test(words) || WAITING.test(words) || /could not/i.test(message);
}

function isAllWell(type: string, status: string, reason: string): boolean {
  if (BAD_WHEN_TRUE.test(type) && !GOOD_WHEN_TRUE.test(type)) return status === 'False';
  return (
    status === 'True' && (type.endsWith('ed') || GOOD_WHEN_TRUE.test(type) || GOOD_WHEN_TRUE.test(reason))
  );
}

function isTelling(type: string, status: string, reason: string): boolean {
  if (GOOD_WHEN_TRUE.test(type)) return status !== 'True' || (DELETION.test(reason) && FAILURE.test(reason));
  // "Deleting=False" is no news, but "Deleting=False (DeleteFailed)" is.
  if (BAD_WHEN_TRUE.test(type) && status !== 'False') return true;
  return (
    /^(?!No[A-Z]).*(Error|Fail|Block)/.test(reason) || (!BAD_WHEN_TRUE.test(type) && DELETION.test(reason))
  );
}

function report(source: Report['source'], title: string, message: string, time: string): Report {
  const known = !Number.isNaN(Date.parse(time));
  return { source, title: publicText(title), message: publicText(message), time: known ? time : null };
}
