import type { Repair } from '../base/job';
import type { KubeObject } from '../base/object';
import { backoffMs } from '../base/time';
import type { Entry } from './cache';

export interface DepartureListeners<T> {
  onGone: ((last: T) => unknown) | undefined;
  onError: (err: unknown, object: T) => void;
}

interface Step {
  repair: Repair;
  nested: boolean;
}

/** What is left to do for an object that the informer no longer sees: the registries' repairs, and `onGone`. */
export class Departed<T extends KubeObject> {
  private repairs: Step[] | undefined;
  /** A nested wrapper's key was skipped, and the outer wrappers' keys come after it. */
  private innerSkipped = false;
  private told = false;
  private failures = 0;

  constructor(
    readonly entry: Entry<T>,
    private readonly witnessed: boolean,
    private readonly listeners: DepartureListeners<T>,
  ) {}

  /** One try. Resolves to the delay before the next, if one is needed. Never rejects. */
  async run(): Promise<number | undefined> {
    const delays: (number | undefined)[] = [];
    const left: Step[] = [];
    for (const step of this.steps()) {
      const { repair, nested } = step;
      if (nested && left.some((inner) => inner.nested)) {
        left.push(step);
      } else if (nested && this.innerSkipped) {
        repair.abandon("an inner wrapper's key was skipped");
      } else {
        const { requeueAfterMs, err } = await repair.run();
        if (err) this.listeners.onError(err, this.entry.object);
        this.innerSkipped ||= nested && repair.skipped;
        if (requeueAfterMs === undefined && !err) continue;
        delays.push(requeueAfterMs);
        left.push(step);
      }
    }
    this.repairs = left;
    if (!this.told && !(this.told = await this.tell())) delays.push(undefined);
    if (delays.includes(undefined)) this.failures++;
    return delays.length > 0
      ? Math.min(...delays.map((delay) => delay ?? backoffMs(this.failures)))
      : undefined;
  }

  abandon(): void {
    for (const { repair } of this.steps().splice(0))
      repair.abandon('the loop stopped before its cleanup had finished');
  }

  /** Last to first, which is the order of nested wrappers' cleanup. */
  private steps(): Step[] {
    const { object: last, participants } = this.entry;
    return (this.repairs ??= participants.toReversed().flatMap(({ participant, held, nested }) => {
      try {
        const repair = participant.departed({ last, held, witnessed: this.witnessed });
        return repair ? { repair, nested } : [];
      } catch (err) {
        this.listeners.onError(err, last);
        return [];
      }
    }));
  }

  private async tell(): Promise<boolean> {
    try {
      await this.listeners.onGone?.(this.entry.object);
      return true;
    } catch (err) {
      this.listeners.onError(err, this.entry.object);
      return false;
    }
  }
}
