import { notify } from '../base/callback';
import { toFault } from '../base/fault';
import { logger } from '../base/log';
import { describeRef, type ObjectRef } from '../base/object';
import { printable } from '../base/text';
import type { Api } from '../cluster/api';
import { REASONS } from './condition';
import { EventRecorder } from './events';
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

  constructor(private readonly settings: AnnouncerSettings) {
    this.recorder = settings.api && new EventRecorder(settings.api, settings.name);
  }

  emit(event: FinalizerEvent): void {
    const { object, key } = event;
    const { events, observe } = this.settings;
    // Messages stay out of the log: a handler may have built one from the object's contents.
    const detail = event.type === 'handled' ? event.outcome : event.type === 'pending' ? event.reason : '';
    log(() => `${describeRef(object)}: ${key} ${event.type} ${detail}`);
    if (observe) notify(() => observe({ ...event, object: { ...object } }));

    if (event.type === 'gaveUp') this.warnOfGivingUp(object, key, event.message);
    if (event.type !== 'pending' || events === 'off') return;
    const failed = event.reason === 'failed';
    if (!failed && events !== 'all') return;
    const type = failed ? 'Warning' : 'Normal';
    this.recorder?.record(object, { type, reason: REASONS[event.reason], key, message: event.message });
  }

  changed(object: ObjectRef, change: 'Added' | 'Removed', keys: readonly string[]): void {
    const message = change === 'Added' ? 'added' : 'removed';
    for (const key of keys) {
      log(() => `${describeRef(object)}: ${key} ${message}`);
      if (this.settings.events !== 'all') continue;
      this.recorder?.record(object, { type: 'Normal', reason: `Finalizer${change}`, key, message });
    }
  }

  // Something has probably leaked, so this is said even with `events: 'off'`. Where no Event can be
  // stored, as in a terminating namespace, it goes to the process's warnings.
  private warnOfGivingUp(object: ObjectRef, key: string, message: string): void {
    const warn = (detail: string): void => {
      const text = printable(`Gave up on ${key} of ${describeRef(object)}: its cleanup is unfinished.`);
      process.emitWarning(text, { code: 'KUBE_FINALIZERS_GAVE_UP', detail });
    };
    if (!this.recorder) {
      warn('A registry without `client` writes no Event.');
      return;
    }
    this.recorder
      .insist(object, { type: 'Warning', reason: 'CleanupAbandoned', key, message: `gave up: ${message}` })
      .catch((err: unknown) => warn(toFault(err).message));
  }
}
