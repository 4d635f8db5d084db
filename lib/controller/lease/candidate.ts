import { Fault, isFault, toFault } from '../../base/fault';
import { field } from '../../base/json';
import { logger } from '../../base/log';
import { quote } from '../../base/text';
import { checkedOnRead, jitter, onAbort, sleep } from '../../base/time';
import { pauseAfter, type Timing } from './election';
import type { LeaseLock } from './lock';
import { Term } from './term';

const log = logger('lease');

export type Run = (signal: AbortSignal) => Promise<unknown>;

/** One replica's part in an election: it waits, leads, and waits again. */
export class Candidate {
  constructor(
    private readonly lock: LeaseLock,
    private readonly timing: Timing,
    private readonly shutdown: AbortSignal | undefined,
    private readonly report: (err: unknown) => void,
  ) {}

  async stand(run: Run): Promise<void> {
    try {
      for (;;) {
        const term = await this.acquire();
        if (!term || (await this.lead(term, run)) === 'finished') return;
      }
    } finally {
      await this.lock.release().catch(this.report);
    }
  }

  /** Resolves when the Lease is ours, or with undefined at shutdown. */
  private async acquire(): Promise<Term | undefined> {
    const { lock, timing, shutdown } = this;
    let failures = 0;
    let reported: string | undefined;
    while (!shutdown?.aborted) {
      let pauseMs = jitter(timing.intervalMs);
      try {
        const attempt = await lock.attempt(shutdown);
        failures = 0;
        if (attempt.held) {
          // The process may have been paused since the write was sent.
          if (performance.now() >= attempt.until || shutdown?.aborted) continue;
          return new Term(attempt.until, () => this.expired());
        }
        if (attempt.damage && attempt.damage !== reported) this.report(this.damaged(attempt.damage));
        reported = attempt.damage;
        pauseMs = Math.min(pauseMs, Math.ceil(attempt.freeAt - performance.now()));
      } catch (err) {
        if (shutdown?.aborted) break;
        if (isFault(err, 'CLOSED')) throw err;
        // To lose one race is how an election goes.
        if (++failures > 1 || !isFault(err, 'CONFLICT')) this.report(err);
        pauseMs = jitter(pauseAfter(failures, timing)) + (toFault(err).retryAfterMs ?? 0);
      }
      await pause(pauseMs, shutdown);
    }
    return undefined;
  }

  private async lead(term: Term, run: Run): Promise<'finished' | 'lost'> {
    const { shutdown } = this;
    log(() => `leading ${this.lock.label}`);
    // A shutdown aborts the work but not the term: the Lease is renewed for as long as `run` takes to end.
    const work = new AbortController();
    const sources = shutdown ? [shutdown, term.signal] : [term.signal];
    const signal = checkedOnRead(work.signal, () => sources.some((source) => source.aborted));
    let lost = false;
    const forgetShutdown = onAbort(shutdown, () => work.abort(shutdown?.reason));
    const forgetTerm = onAbort(term.signal, () => {
      lost = true;
      work.abort(term.signal.reason);
      this.report(term.signal.reason);
    });
    const renewing = this.renew(term);
    const outcome = (): 'finished' | 'lost' => (lost && !shutdown?.aborted ? 'lost' : 'finished');
    try {
      await run(signal);
      return outcome();
    } catch (err) {
      if (isAbortOf(signal, err)) return outcome();
      if (outcome() === 'finished') throw err;
      this.report(err);
      return 'lost';
    } finally {
      forgetShutdown();
      forgetTerm();
      // Whatever `run` left behind must stop before the Lease is released.
      work.abort();
      term.end();
      await renewing;
    }
  }

  private async renew(term: Term): Promise<void> {
    const { signal } = term;
    for (let last = performance.now(); ;) {
      await pause(last + this.timing.intervalMs - performance.now(), signal);
      if (signal.aborted) return;
      last = performance.now();
      try {
        const attempt = await this.lock.attempt(signal);
        if (attempt.held) term.extend(attempt.until);
        else term.end(this.taken(attempt.holder));
      } catch (err) {
        if (isFault(err, 'CLOSED')) term.end(err);
        else if (!isFault(err, 'ABORTED')) this.report(err);
      }
    }
  }

  private expired(): Fault {
    return new Fault(
      'LEASE_LOST',
      `${this.lock.label} was not renewed within ${Math.round(this.timing.termMs)} ms, so this replica has ` +
        'stopped leading. If it recurs, check the API server and this process for stalls, or raise `leaseMs`.',
    );
  }

  private taken(holder: unknown): Fault {
    return new Fault(
      'LEASE_LOST',
      `${this.lock.label} now names ${holder ? quote(holder) : 'nobody'} as its holder, so this replica has ` +
        'stopped leading. Check that nothing but the election writes or deletes it.',
    );
  }

  private damaged(damage: string): Fault {
    return new Fault(
      'INVALID_LEASE',
      `${this.lock.label} is held, but has ${damage}. Correct whatever wrote it, or delete the Lease.`,
    );
  }
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return sleep(Math.max(0, ms), signal).catch(() => undefined);
}

/** Whether `run` threw only because it was told to stop, as `fetch` and `throwIfAborted` do. */
function isAbortOf(signal: AbortSignal, err: unknown): boolean {
  if (!signal.aborted) return false;
  const { name } = (err ?? {}) as Partial<Error>;
  return err === signal.reason || field(err, 'cause') === signal.reason || name === 'AbortError';
}
