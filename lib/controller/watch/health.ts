import { Fault } from '../../base/fault';
import { backoffMs, jitter } from '../../base/time';

/** The server sends a bookmark about once a minute, so a healthy watch is seldom silent for this long. */
export const IDLE_TIMEOUT_MS = 90_000;
const MAX_RETRY_MS = 30_000;
/** A watch that lasted this long was healthy, and its end starts the backoff afresh. */
const HEALTHY_MS = 10_000;
const SHORT_MS = 1000;

/** Decides how soon a watch may be opened again, so that no answer from the server makes it spin. */
export class WatchHealth {
  private failures = 0;
  private endedEarly = false;
  private openedAt: number | undefined;
  private readonly shortMs: number;

  /** A watch that we end ourselves, for its silence, has not ended early. */
  constructor(idleTimeoutMs = IDLE_TIMEOUT_MS) {
    this.shortMs = Math.min(SHORT_MS, idleTimeoutMs / 2);
  }

  opened(): void {
    this.openedAt = performance.now();
  }

  /**
   * After an end with no error: whether it may be opened again at once. One early end is ordinary, as when
   * a server shuts down. Two in a row are a failure.
   */
  mayReopen(): boolean {
    const again = this.endedEarly;
    this.endedEarly = this.close() < this.shortMs;
    return !(again && this.endedEarly);
  }

  /** After a failure: how long to wait. */
  retryInMs(): number {
    this.close();
    return jitter(Math.min(backoffMs(++this.failures), MAX_RETRY_MS));
  }

  private close(): number {
    const lastedMs = this.openedAt === undefined ? 0 : performance.now() - this.openedAt;
    this.openedAt = undefined;
    if (lastedMs >= HEALTHY_MS) this.failures = 0;
    if (lastedMs >= this.shortMs) this.endedEarly = false;
    return lastedMs;
  }
}

/** `action` is like `watch buckets`. */
export function endsAtOnce(action: string): Fault {
  const fix = 'Check the API server, and that any proxy before it allows long, streamed replies';
  return new Fault('BAD_REPLY', `Could not ${action}: each watch ends as soon as it starts. ${fix}.`);
}
