import { BoundedMap } from '../base/bounded-map';
import { builtin } from '../base/builtin';
import { isFault, toFault } from '../base/fault';
import { logger } from '../base/log';
import { type ObjectRef, refTo } from '../base/object';
import { backoffMs, timestamp } from '../base/time';
import type { Api } from '../cluster/api';

const log = logger('report');

const EVENT = { apiVersion: 'v1', kind: 'Event' };
const MAX_SERIES = 4096;
/** How many repeats of one Event are written at once, before they are spaced out. */
const PROMPT_WRITES = 3;
/** How often an unchanged Event is written again. The server deletes Events after an hour. */
const REFRESH_MS = 600_000;
const BURST = 25;
const PER_SECOND = 5;
/** This is fewer than the client's connections for reports, so stalled Events leave room for annotations. */
const MAX_UNANSWERED = 16;

export interface Note {
  type: 'Normal' | 'Warning';
  reason: string;
  key: string;
  message: string;
}

/** The repeats of one reason, for one key of one object. They share one Event. */
interface Series {
  stored?: ObjectRef | undefined;
  count: number;
  writes: number;
  dueAt: number;
  triedAt: number;
}

/** Writes core/v1 Events, which is what `kubectl describe` shows. */
export class EventRecorder {
  private readonly series = new BoundedMap<string, Series>(MAX_SERIES);
  private tokens = BURST;
  private refilledAt = performance.now();
  private inFlight = 0;

  constructor(
    private readonly api: Api,
    private readonly source: string,
  ) {}

  /** Writes in the background, and only within the rate limits. A repeat that is not written still counts. */
  record(object: ObjectRef, note: Note, unchanged = false): void {
    const id = `${object.uid} ${note.key} ${note.reason}`;
    const series = this.series.get(id) ?? { count: 0, writes: 0, dueAt: 0, triedAt: performance.now() };
    this.series.set(id, series);
    series.count++;
    if (unchanged && performance.now() - series.triedAt < REFRESH_MS) return;
    series.triedAt = performance.now();
    if (performance.now() < series.dueAt || this.inFlight >= MAX_UNANSWERED || !this.takeToken()) return;
    series.dueAt = Infinity;
    this.inFlight++;
    void this.write(object, note, series)
      .catch((err: unknown) => log(() => `Event not written: ${toFault(err).message}`))
      .finally(() => {
        this.inFlight--;
        const spaced = ++series.writes - PROMPT_WRITES;
        series.dueAt = spaced < 0 ? 0 : performance.now() + backoffMs(spaced + 1);
      });
  }

  /** Writes whatever the rate limits say. It rejects if the Event is not stored. */
  async insist(object: ObjectRef, note: Note): Promise<void> {
    await this.create(object, note, 1);
  }

  private takeToken(): boolean {
    const now = performance.now();
    this.tokens = Math.min(BURST, this.tokens + (Math.max(0, now - this.refilledAt) * PER_SECOND) / 1000);
    this.refilledAt = now;
    return this.tokens >= 1 && this.tokens-- > 0;
  }

  private async write(object: ObjectRef, note: Note, series: Series): Promise<void> {
    const fields = { count: series.count, message: textOf(note), lastTimestamp: timestamp() };
    const ops = Object.entries(fields).map(([name, value]) => ({
      op: 'add' as const,
      path: `/${name}`,
      value,
    }));
    // The server deletes Events after an hour, and then the series needs a new one.
    if (series.stored && (await this.api.patch(series.stored, ops, { report: true }))) return;
    series.stored = await this.create(object, note, series.count);
  }

  private async create(object: ObjectRef, note: Note, count: number): Promise<ObjectRef | undefined> {
    // An object's name, such as a Role's, need not be legal as an Event's.
    const stem =
      object.name
        .toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join('-') ?? 'object';
    const metadata = {
      name: `${stem.slice(0, 200).replace(/-$/, '')}.${builtin('crypto').randomBytes(8).toString('hex')}`,
      namespace: object.namespace ?? 'default',
    };
    const now = timestamp();
    const event = {
      ...EVENT,
      metadata,
      involvedObject: object,
      type: note.type,
      reason: note.reason,
      message: textOf(note),
      source: { component: this.source },
      count,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    try {
      return refTo(EVENT, await this.api.create({ ...EVENT, ...metadata }, event, { report: true }));
    } catch (err) {
      // The name is random, so it exists only if an earlier try got through and its reply was lost.
      if (isFault(err, 'CONFLICT')) return undefined;
      throw err;
    }
  }
}

function textOf({ key, message }: Note): string {
  return `${key}: ${message}`;
}
