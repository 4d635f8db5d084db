import type { KubeObject } from '../../base/object';
import { type Change, changeBetween, type Fingerprint, fingerprintOf, versionOf } from './fingerprint';

/** Counts what others have done to one object, so that a try can be compared with what has happened since. */
export class Changes {
  /** Rises with each change and each prompt. */
  mark = 0;
  /** Of the newest copy from the server. */
  version = NaN;
  private changedAt = 0;
  private statusChangedAt = 0;
  private promptedAt = 0;
  /** That copy, until its fingerprint is needed. A cleanup that succeeds at once never needs it. */
  private copy: KubeObject | undefined;
  private fingerprint: Fingerprint | undefined;

  constructor(private readonly ours: ReadonlySet<string>) {}

  /** Takes in a copy from the server. Without `compare`, no try is waiting to hear of a change. */
  saw(copy: KubeObject, compare: boolean): void {
    const before = compare ? this.newest() : undefined;
    this.copy = copy;
    this.version = versionOf(copy);
    const after = before && this.newest();
    const change = before && after ? changeBetween(before, after) : 'none';
    if (change === 'more') this.changedAt = ++this.mark;
    if (change === 'status') this.statusChangedAt = ++this.mark;
  }

  /** The caller wants everything tried now, as by `loop.enqueue`. */
  prompt(): void {
    this.promptedAt = ++this.mark;
  }

  promptedSince(mark: number): boolean {
    return this.promptedAt > mark;
  }

  since(mark: number): Change {
    if (this.changedAt > mark) return 'more';
    return this.statusChangedAt > mark ? 'status' : 'none';
  }

  /** What a caller's copy shows that the server's copies have not. It is only a hint, since a copy may be partial. */
  shownBy(copy: KubeObject): Change {
    const newest = versionOf(copy) <= this.version ? undefined : this.newest();
    if (!newest) return 'none';
    const shown = fingerprintOf(copy, this.ours);
    const change = changeBetween(newest, shown);
    // So that a long run of our own writes of the status is never followed back to its start.
    if (change === 'none') this.fingerprint = shown;
    return change;
  }

  /** An object that is remembered must not keep its copy in memory. */
  dropCopy(): void {
    this.newest();
  }

  private newest(): Fingerprint | undefined {
    if (this.copy) this.fingerprint = fingerprintOf(this.copy, this.ours);
    this.copy = undefined;
    return this.fingerprint;
  }
}
