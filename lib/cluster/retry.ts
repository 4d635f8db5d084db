import { isFault } from '../base/fault';
import { jitter } from '../base/time';
import { isDenial, isTooLarge } from './refusals';
import type { CallOptions, Reply, Transport } from './transport';
import { mayHeal } from './http/unreachable';

const RETRIES = 3;
const MAX_RETRY_AFTER_MS = 5_000;
// "Not implemented" and "HTTP version not supported".
const LASTING = new Set([501, 505]);

/**
 * Repeats a request after a 429, a 5xx or a dropped connection. A lost reply may hide a write that
 * happened, which is harmless here: every write carries a precondition or a name of its own.
 */
export async function withRetries(
  attempt: () => Promise<Reply>,
  pause: Transport['pause'],
  { signal }: CallOptions,
): Promise<Reply> {
  for (let retry = 0; ; retry++) {
    const last = retry === RETRIES;
    let waitMs = jitter(50 * 3 ** retry);
    try {
      const reply = await attempt();
      if (last || !isPassing(reply)) return reply;
      // A longer wait belongs in the caller's queue, not inside one reconcile.
      if ((reply.retryAfterMs ?? 0) > MAX_RETRY_AFTER_MS) return reply;
      waitMs += reply.retryAfterMs ?? 0;
    } catch (err) {
      if (last || !isFault(err, 'UNREACHABLE') || !mayHeal(err)) throw err;
    }
    await pause(waitMs, signal);
  }
}

function isPassing(reply: Reply): boolean {
  const { status } = reply;
  return (status === 429 || status >= 500) && !LASTING.has(status) && !isDenial(reply) && !isTooLarge(reply);
}
