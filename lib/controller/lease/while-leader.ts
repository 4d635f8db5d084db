import { hostname } from 'node:os';
import * as z from 'zod/mini';
import { builtin } from '../../base/builtin';
import { notify } from '../../base/callback';
import { messageOf } from '../../base/describe-error';
import { Fault, isFault } from '../../base/fault';
import { publicText, quote } from '../../base/text';
import {
  functionSchema,
  integerSchema,
  NAMESPACE_NAME,
  parseOptions,
  signalSchema,
  textSchema,
} from '../../base/validate';
import { apiOf, clientSchema, type KubeClient } from '../../cluster/client';
import { Candidate } from './candidate';
import { MAX_LEASE_MS, timingFor } from './election';
import { LeaseLock } from './lock';

export interface LeaderOptions {
  /** It needs `get`, `create` and `update` on `leases` in API group `coordination.k8s.io`. */
  client: KubeClient;
  /** The Lease's namespace: usually the operator's own. */
  namespace: string;
  /** The Lease's name, the same on every replica. The Lease is created if there is none. */
  name: string;
  /** This replica, as the Lease shows it. Default: the host's name, which is the Pod's, and a random suffix. */
  identity?: string | undefined;
  /**
   * How long the others wait for a leader that has fallen silent. A leader that cannot renew stops after two
   * thirds of this, so `run` has the last third to end. From 1,000 to 3,600,000.
   * @default 15_000
   */
  leaseMs?: number | undefined;
  /** Aborts `run`'s signal, and ends the call. Abort it on SIGTERM. */
  signal?: AbortSignal | undefined;
  /** Told of each failed request, a damaged Lease and a lost one. Default: one line on standard error. */
  onError?: ((err: unknown) => void) | undefined;
}

const optionsSchema = z.strictObject({
  client: clientSchema,
  namespace: textSchema(NAMESPACE_NAME, "must be a namespace's name, like 'db-system'"),
  name: textSchema(
    /^(?=.{1,253}$)(?!.*(\.[.-]|-\.))[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/,
    "must be a Lease's name, in lower case, like 'db-operator'",
  ),
  identity: z.optional(textSchema(/^[^\p{Cc}\p{Cs}]{1,512}$/u, 'must be one line of 1 to 512 characters')),
  leaseMs: z._default(integerSchema(1000, MAX_LEASE_MS), 15_000),
  signal: z.optional(signalSchema),
  onError: z.optional(functionSchema<(err: unknown) => void>()),
});

/**
 * Waits until this replica holds the Lease, then calls `run`. If the Lease cannot be kept, `run`'s signal
 * aborts before anyone else can take it; once `run` has ended, the replica stands again. Failed requests
 * are retried with backoff.
 *
 * When `options.signal` aborts, or `run` ends by itself, it waits for `run`, releases the Lease, and
 * settles as `run` did. An error that only says that `run` was aborted counts as a clean end.
 *
 * Pass the signal on as it is. Reading its `aborted` checks the deadline, so that nothing starts after a
 * pause of the process. Work that had already started, such as a request on its way, cannot be recalled.
 *
 * @example
 * await whileLeader({ client, namespace: 'db-system', name: 'db-operator', signal: shutdown }, (signal) =>
 *   reconcileLoop(watch(client, DATABASE), reconcile, { signal }).done);
 */
export async function whileLeader(
  options: LeaderOptions,
  run: (signal: AbortSignal) => Promise<unknown>,
): Promise<void> {
  const settings = parseOptions(optionsSchema, options, 'whileLeader');
  if (typeof run !== 'function') {
    throw new Fault('INVALID_HANDLER', `whileLeader: \`run\` must be a function, not ${quote(run)}.`);
  }
  const { client, namespace, name, leaseMs, signal, onError = printError } = settings;
  const identity = settings.identity ?? `${hostname()}_${builtin('crypto').randomUUID()}`;
  const timing = timingFor(leaseMs);
  const lock = new LeaseLock(apiOf(client), { namespace, name }, identity, timing);
  await new Candidate(lock, timing, signal, (err) => notify(() => onError(err))).stand(run);
}

function printError(err: unknown): void {
  console.error(
    `kube-finalizers: leader election: ${isFault(err) ? err.message : publicText(messageOf(err))}`,
  );
}
