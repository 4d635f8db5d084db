import { BoundedMap } from '../base/bounded-map';
import { notify } from '../base/callback';
import { type Fault, toFault } from '../base/fault';
import { logger } from '../base/log';
import { describeRef, type ObjectRef } from '../base/object';
import { cut, printable, some } from '../base/text';
import type { Api } from '../cluster/api';
import { REASONS } from './condition';
import { EventRecorder, type Note } from './events';
import { missingKeyIn } from './missing-key';
import type { FinalizerEvent } from './types';

const log = logger('decision');

export interface AnnouncerSettings {
  api: Api | undefined;
  name: string;
  events: 'problems' | 'all' | 'off';
  observe?: ((event: FinalizerEvent) => void) | undefined;
}

/** Tells `observe`, the debug log and Kubernetes Events what happened. Nothing here waits or throws. */
export class Announcer {
  private readonly recorder: EventRecorder | undefined;
  private readonly schemaFaults = new BoundedMap<string, true>(1000);

  constructor(private readonly settings: AnnouncerSettings) {
    this.recorder = settings.api && new EventRecorder(settings.api, settings.name);
  }

  emit(event: FinalizerEvent): void {
    const { object, key } = event;
    const { observe } = this.settings;
    // A message may quote the object, so only failure-log.ts, which has the object, writes one to the log.
    const detail = event.type === 'handled' ? event.outcome : event.type === 'pending' ? event.reason : '';
    log(() => `${describeRef(object)}: ${key} ${event.type} ${detail}`);
    if (observe) notify(() => observe({ ...event, object: { ...object } }));

    if (event.type !== 'gaveUp') return;
    const note = { reason: 'CleanupAbandoned', key, message: `gave up: ${event.message}` };
    this.warn(
      object,
      note,
      'KUBE_FINALIZERS_GAVE_UP',
      `Gave up on ${key} of ${describeRef(object)}: its cleanup is unfinished.`,
    );
  }

  /** `asEvent` says whether to write an Event, only to count a repeat of the last one, or to do neither. */
  pending(event: FinalizerEvent & { type: 'pending' }, asEvent: 'write' | 'count' | 'none'): void {
    const { object, key, reason, message } = event;
    const { events } = this.settings;
    this.emit(event);
    // The wait for a missing key may never end unless a person hears of it.
    const isProblem = reason === 'failed' || (reason === 'blocked' && missingKeyIn(message) !== undefined);
    if (asEvent === 'none' || events === 'off' || (!isProblem && events !== 'all')) return;
    const type = isProblem ? 'Warning' : 'Normal';
    this.recorder?.record(object, { type, reason: REASONS[reason], key, message }, asEvent === 'count');
  }

  /** A key went without its handler, and nobody meant it to. The object may be gone, so this is no Event. */
  skipped(object: ObjectRef, key: string, message: string): void {
    this.emit({ type: 'skipped', object, key, message });
    const text = printable(`Skipped ${key} of ${describeRef(object)}: ${message}.`);
    process.emitWarning(text, { code: 'KUBE_FINALIZERS_SKIPPED' });
  }

  pruned(object: ObjectRef, fields: readonly string[]): void {
    const unreported = fields.filter((name) => this.isFirst(object, name));
    if (unreported.length === 0) return;
    const problem = `the schema of ${object.kind} prunes ${cut(some(unreported))}`;
    this.statusNotStored(object, `${problem}. Add what is missing to its CRD`);
  }

  conditionRefused(object: ObjectRef, fault: Fault): void {
    const problem = fault.details?.problem ?? fault.message;
    if (!this.isFirst(object, problem)) return;
    const fix =
      'Make the other fields of the status optional in its CRD, allow this condition, or leave out `condition`';
    this.statusNotStored(object, `the condition was refused, as ${problem}. ${fix}`);
  }

  changed(object: ObjectRef, change: 'Added' | 'Removed', keys: readonly string[]): void {
    const message = change === 'Added' ? 'added' : 'removed';
    for (const key of keys) {
      log(() => `${describeRef(object)}: ${key} ${message}`);
      if (this.settings.events !== 'all') continue;
      this.recorder?.record(object, { type: 'Normal', reason: `Finalizer${change}`, key, message });
    }
  }

  /** The fault is in the kind's schema, so each is reported once, on the first object to show it. */
  private isFirst({ apiVersion, kind }: ObjectRef, fault: string): boolean {
    const id = `${apiVersion} ${kind} ${fault}`;
    if (this.schemaFaults.has(id)) return false;
    this.schemaFaults.set(id, true);
    return true;
  }

  private statusNotStored(object: ObjectRef, why: string): void {
    const message = printable(why);
    const text = `The status of ${describeRef(object)} was not stored whole: ${message}.`;
    const code = 'KUBE_FINALIZERS_STATUS_PRUNED';
    if (this.settings.events === 'off') process.emitWarning(printable(text), { code });
    else this.warn(object, { reason: 'StatusPruned', key: this.settings.name, message }, code, text);
  }

  /**
   * Writes a Warning Event, whatever the rate limits say. Where no Event can be stored, as in a terminating
   * namespace, the process warns.
   */
  private warn(object: ObjectRef, note: Omit<Note, 'type'>, code: string, text: string): void {
    const fallBack = (detail: string): void => process.emitWarning(printable(text), { code, detail });
    if (!this.recorder) fallBack('A registry without `client` writes no Event.');
    this.recorder
      ?.insist(object, { type: 'Warning', ...note })
      .catch((err: unknown) => fallBack(toFault(err).message));
  }
}
