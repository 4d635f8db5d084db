// Two writers that undo each other's change would rewrite an object for ever.
import { BoundedMap } from './bounded-map';
import { Fault } from './fault';
import { releaseFrames } from './frames';
import { backoffMs, SLACK_MS } from './time';

/** A write is made this often without delay, since people and `kubectl replace` undo things too. */
const PROMPT_WRITES = 4;
/** A write that stays for this long is not being fought over. */
const SETTLED_MS = 10_000;

interface Writes {
  /** What was written, such as finalizer keys. */
  parts: readonly string[];
  /** In a row. */
  count: number;
  writtenAt: number;
  /** When the parts may be written again. It is set once they are found undone. */
  dueAt: number | undefined;
  /** The same for the whole fight, so that it is reported once. */
  fault: Fault | undefined;
}

/** Backs off from writing the same parts of an object again and again. */
export class Fights {
  private readonly writes = new BoundedMap<string, Writes>();

  wrote(uid: string, parts: readonly string[]): void {
    const before = this.undone(uid, parts);
    const [count, writtenAt] = [(before?.count ?? 0) + 1, Math.round(performance.now())];
    this.writes.set(uid, { parts, count, writtenAt, dueAt: undefined, fault: before?.fault });
  }

  /** The next write has a good reason, or there will be none. */
  forget(uid: string): void {
    this.writes.delete(uid);
  }

  /** Undefined if the parts may be written now. `describe` gives the message of the CONFLICT. */
  delay(
    uid: string,
    parts: readonly string[],
    describe: () => string,
  ): { delayMs: number; fault: Fault } | undefined {
    const before = this.undone(uid, parts);
    if (!before) return undefined;
    const { count, writtenAt } = before;
    before.dueAt ??= count < PROMPT_WRITES ? 0 : writtenAt + backoffMs(count - PROMPT_WRITES + 1);
    const delayMs = Math.ceil(before.dueAt - performance.now());
    if (delayMs <= SLACK_MS) return undefined;
    before.fault ??= new Fault('CONFLICT', describe());
    releaseFrames(before.fault);
    return { delayMs, fault: before.fault };
  }

  /** Our last write, if it included one of these parts and did not last. */
  private undone(uid: string, parts: readonly string[]): Writes | undefined {
    const before = this.writes.get(uid);
    if (!before?.parts.some((part) => parts.includes(part))) return undefined;
    // The time of a backoff is no time of peace.
    const peaceMs = performance.now() - Math.max(before.writtenAt, before.dueAt ?? 0);
    return peaceMs < SETTLED_MS ? before : undefined;
  }
}
