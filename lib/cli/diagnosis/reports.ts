// What controllers say about an object in its status conditions and Events. All of it is untrusted text.
import { deletedAt, type KubeObject } from '../../base/object';
import { publicText } from '../../base/text';
import { listAt, textAt, valueAt } from '../fields';
import { age } from '../layout';
import type { Heard } from './events';

export interface Report {
  source: 'condition' | 'event';
  /** `Ready=False (DeleteFailed)`, or `Event DeleteFailed`. */
  title: string;
  message: string;
  /** When the condition last changed, or the Event last happened. */
  time: string | null;
}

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
const GOOD_NEWS =
  /succe|\b(ready|healthy|running|ok|synced|reconciled|created|updated|applied)\b|up.to.date/i;
/** The fields in which a status gives a reason, and those of them that hold nothing but bad news. */
const TEXT_FIELD = /(message|error|reason)s?$/i;
const BAD_FIELD = /error|fail/i;
/** A status can hold thousands of entries, in any shape. */
const MAX_FIELDS = 2000;
const MAX_DEPTH = 6;

/** Every condition with something to say, unless it plainly says that all is well, and each message elsewhere in the status. */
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
  return [...conditions, ...fieldReports(object)];
}

function fieldReports(object: KubeObject): Report[] {
  const reports: Report[] = [];
  const fields = [{ path: ['status'], value: valueAt(object, 'status') }];
  for (const { path, value } of fields) {
    const name = path.join('.');
    // A single word is a state's name, such as a phase.
    const isText = typeof value === 'string' && value.includes(' ') && TEXT_FIELD.test(name);
    if (isText && (BAD_FIELD.test(name) || !isGoodNews(value)))
      reports.push(report('condition', name, value, ''));
    if (typeof value !== 'object' || !value || name === 'status.conditions' || path.length > MAX_DEPTH)
      continue;
    for (const [part, inner] of Object.entries(value).slice(0, MAX_FIELDS - fields.length))
      fields.push({ path: Array.isArray(value) ? path : [...path, part], value: inner });
  }
  return reports;
}

/** An Event since the deletion, unless it only says that all is well. */
export function eventReport(
  { isWarning, reason, message, time }: Heard,
  object: KubeObject,
): Report | undefined {
  if (Date.parse(time) < deletedAt(object) - (isWarning ? CLOCK_SLACK_MS : 0)) return undefined;
  return isWarning || !isGoodNews(`${reason} ${message}`)
    ? report('event', `Event ${reason}`, message, time)
    : undefined;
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

function isGoodNews(message: string): boolean {
  const words = message.slice(0, 2048);
  return GOOD_NEWS.test(words) && !FAILURE.test(words) && !WAITING.test(words) && !/\bnot\b/i.test(words);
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
