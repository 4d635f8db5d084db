// The decisions of a leader election, with no clock and no request. The Lease's fields mean what they
// mean to client-go, so that a Go and a Node replica can stand for the same Lease.
import { field, isRecord, type JsonObject } from '../../base/json';
import { backoffMs } from '../../base/time';

export const MAX_LEASE_MS = 3_600_000;
const MAX_INT32 = 2 ** 31 - 1;
/** What client-go writes, beside an empty holder, when it gives a Lease up. */
const RELEASED_SECONDS = 1;

export interface Timing {
  /** How long we lead after sending a write that succeeds. */
  termMs: number;
  /** How long the others wait after seeing that write. The difference is the time that `run` has to end. */
  durationSeconds: number;
  /** Between renewals, and between a standby's reads. */
  intervalMs: number;
  /** The deadline of one attempt, which leaves time for another on a new connection. */
  attemptMs: number;
}

/** client-go's usual 15 s, 10 s and 2 s, to scale. */
export function timingFor(leaseMs: number): Timing {
  const termMs = (leaseMs * 2) / 3;
  // client-go compares renewTime in whole seconds, so it may count from a renewal up to 1 s before our last.
  const durationSeconds = Math.ceil(Math.max(leaseMs, termMs + 1000) / 1000);
  return { termMs, durationSeconds, intervalMs: termMs / 5, attemptMs: termMs / 2 };
}

/** A standby's pause after failures in a row. It stays short, as nobody may be leading meanwhile. */
export function pauseAfter(failures: number, { intervalMs, durationSeconds }: Timing): number {
  return Math.min(intervalMs + backoffMs(failures), durationSeconds * 1000);
}

/** One state of the Lease, and when this process may take it if it stays so. */
export interface Sighting {
  /** The spec as text. Not the resourceVersion: a new label is no sign of the holder's life. */
  state: string | undefined;
  /** Whether someone may have been at work when this state was first seen. */
  occupied: boolean;
  /** On our own monotonic clock. The times in the Lease are another machine's, and are never compared. */
  freeAt: number;
}

/** What we know after seeing this spec at `now`. The spec is undefined if there is no Lease. */
export function observe(last: Sighting | undefined, spec: unknown, now: number, timing: Timing): Sighting {
  const state = JSON.stringify(spec);
  if (last && last.state === state) return last;
  const seconds = durationOf(spec);
  if (hasHolder(spec)) {
    return { state, occupied: true, freeAt: now + (seconds ?? timing.durationSeconds) * 1000 };
  }
  // A Lease that was deleted or blanked was not given up: its holder works on until it notices.
  const occupied = last?.occupied === true && seconds !== RELEASED_SECONDS;
  return { state, occupied, freeAt: occupied ? now + timing.durationSeconds * 1000 : now };
}

/** One taking of the Lease. Its time tells it from that of another process with the same identity. */
export interface Claim {
  holderIdentity: string;
  acquireTime: string;
}

export function bears(spec: unknown, claim: Claim | undefined): boolean {
  return (
    claim !== undefined &&
    field(spec, 'holderIdentity') === claim.holderIdentity &&
    field(spec, 'acquireTime') === claim.acquireTime
  );
}

/** The spec that takes or renews the Lease. */
export function heldSpec(spec: unknown, claim: Claim, renewTime: string, timing: Timing): JsonObject {
  const count = field(spec, 'leaseTransitions');
  const changesHands = spec !== undefined && !bears(spec, claim);
  return {
    ...(isRecord(spec) && spec),
    ...claim,
    renewTime,
    leaseDurationSeconds: timing.durationSeconds,
    leaseTransitions: Math.min((isPositive(count) ? count : 0) + Number(changesHands), MAX_INT32),
  };
}

export function releasedSpec(spec: JsonObject, renewTime: string): JsonObject {
  return { ...spec, holderIdentity: '', renewTime, leaseDurationSeconds: RELEASED_SECONDS };
}

/** What is wrong with a Lease that someone else holds, and what comes of it. */
export function damageOf(spec: unknown, timing: Timing): string | undefined {
  if (!hasHolder(spec)) return undefined;
  const seconds = durationOf(spec);
  const outcome = `It is taken once it has not changed for ${seconds ?? timing.durationSeconds} s`;
  if (typeof field(spec, 'holderIdentity') !== 'string') return `no valid spec.holderIdentity. ${outcome}`;
  if (seconds === undefined) return `no valid spec.leaseDurationSeconds. ${outcome}`;
  if (seconds * 1000 > MAX_LEASE_MS) return `a spec.leaseDurationSeconds of over an hour. ${outcome}`;
  if (Number.isNaN(Date.parse(String(field(spec, 'renewTime')))))
    return `no valid spec.renewTime. ${outcome}`;
  return undefined;
}

// A holder that cannot be read counts as one: on a doubt, wait.
function hasHolder(spec: unknown): boolean {
  return (field(spec, 'holderIdentity') ?? '') !== '';
}

function durationOf(spec: unknown): number | undefined {
  const seconds = field(spec, 'leaseDurationSeconds');
  return isPositive(seconds) ? seconds : undefined;
}

function isPositive(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) > 0;
}
