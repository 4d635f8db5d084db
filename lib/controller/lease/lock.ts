import { builtin } from '../../base/builtin';
import { Fault, isFault } from '../../base/fault';
import type { JsonObject } from '../../base/json';
import { describeRef, type KubeObject, refTo } from '../../base/object';
import { following } from '../../base/time';
import type { Api } from '../../cluster/api';
import type { CallOptions } from '../../cluster/transport';
import {
  bears,
  type Claim,
  damageOf,
  heldSpec,
  observe,
  releasedSpec,
  type Sighting,
  type Timing,
} from './election';

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const RELEASE_TRIES = 3;

type Lease = KubeObject & { spec?: JsonObject };

/** Times are those of `performance.now()`. */
export type Attempt =
  | { held: true; until: number }
  | { held: false; freeAt: number; holder: unknown; damage: string | undefined };

/** The requests of one candidate for one Lease. Every write names the version that it replaces. */
export class LeaseLock {
  readonly label: string;
  private readonly address;
  private claim: Claim | undefined;
  private sighting: Sighting | undefined;
  /** The reply to our last write, until a read shows something else. */
  private held: { lease: Lease; until: number } | undefined;

  constructor(
    private readonly api: Api,
    place: { namespace: string; name: string },
    private readonly identity: string,
    private readonly timing: Timing,
  ) {
    this.address = { ...LEASE, ...place };
    this.label = describeRef(this.address);
  }

  /** Renews the Lease, or takes it if it is free. Rejects with CONFLICT if another write came first. */
  attempt(signal: AbortSignal | undefined): Promise<Attempt> {
    return this.withDeadline(signal, async (call) => {
      const { held } = this;
      const renewed = held && (await this.hold(held.lease, call).catch(ignoreConflict));
      if (renewed) return renewed;

      const lease = await this.read(call);
      const spec = specOf(lease);
      const { freeAt } = this.see(lease);
      const now = performance.now();
      const deletedInOurTerm = !lease && held !== undefined && now < held.until;
      if (deletedInOurTerm || bears(spec, this.claim) || now >= freeAt) return this.hold(lease, call);
      this.held = this.claim = undefined;
      return { held: false, freeAt, holder: spec?.holderIdentity, damage: damageOf(spec, this.timing) };
    });
  }

  /** Gives the Lease up if it is ours, so that the next leader need not wait. */
  async release(): Promise<void> {
    if (!this.claim) return;
    await this.withDeadline(undefined, async (call) => {
      for (let tries = 1; ; tries++) {
        // Read first: a write that was cancelled, or whose reply was lost, may have been stored.
        const lease = await this.read(call);
        if (!lease?.spec || !bears(lease.spec, this.claim)) return;
        const write = this.write(lease, releasedSpec(lease.spec, microTime()), call);
        if (await (tries === RELEASE_TRIES ? write : write.catch(ignoreConflict))) return;
      }
    });
  }

  private async hold(old: Lease | undefined, call: CallOptions): Promise<Attempt> {
    const time = microTime();
    const spec = specOf(old);
    if (!this.claim || !bears(spec, this.claim))
      this.claim = { holderIdentity: this.identity, acquireTime: time };
    // From before the request: the others count from when they see it, which cannot be earlier.
    const until = performance.now() + this.timing.termMs;
    const lease = await this.write(old, heldSpec(spec, this.claim, time, this.timing), call);
    this.see(lease);
    this.held = { lease, until };
    return { held: true, until };
  }

  private see(lease: Lease | undefined): Sighting {
    return (this.sighting = observe(this.sighting, specOf(lease), performance.now(), this.timing));
  }

  private read(call: CallOptions): Promise<Lease | undefined> {
    return this.api.get(this.address, call);
  }

  private async write(old: Lease | undefined, spec: JsonObject, call: CallOptions): Promise<Lease> {
    const { namespace, name } = this.address;
    const wanted = { ...LEASE, metadata: old?.metadata ?? { namespace, name }, spec };
    const stored = await (old ? this.api.update(refTo(LEASE, old), wanted, call) : this.create(wanted, call));
    if (!stored) throw new Fault('CONFLICT', `Could not update ${this.label}: it was deleted meanwhile.`);
    return stored;
  }

  private async create(lease: Lease, call: CallOptions): Promise<Lease> {
    try {
      return await this.api.create(this.address, lease, call);
    } catch (cause) {
      if (!isFault(cause, 'NAMESPACE_MISSING')) throw cause;
      const fix = "Create the namespace, or correct whileLeader's `namespace`";
      throw new Fault(cause.code, `Could not create ${this.label}: its namespace does not exist. ${fix}.`, {
        cause,
      });
    }
  }

  private async withDeadline<T>(
    signal: AbortSignal | undefined,
    work: (call: CallOptions) => Promise<T>,
  ): Promise<T> {
    const { attemptMs } = this.timing;
    const { controller, detach } = following(signal);
    const timer = setTimeout(() => controller.abort(), attemptMs);
    try {
      // Urgent, or writes that hang in a slow webhook would take every connection and cost us the Lease.
      return await work({ signal: controller.signal, urgent: true });
    } catch (err) {
      if (!isFault(err, 'ABORTED') || signal?.aborted) throw err;
      throw new Fault(
        'TIMEOUT',
        `The API server did not answer about ${this.label} within ${Math.round(attemptMs)} ms. ` +
          'Check the server and the network, or raise `leaseMs`.',
      );
    } finally {
      clearTimeout(timer);
      detach();
    }
  }
}

function specOf(lease: Lease | undefined): JsonObject | undefined {
  return lease && (lease.spec ?? {});
}

function ignoreConflict(err: unknown): undefined {
  if (!isFault(err, 'CONFLICT')) throw err;
}

/** Now, with the six decimals that a Lease demands. The last three are random, to tell claims apart. */
function microTime(): string {
  return new Date()
    .toISOString()
    .replace('Z', `${String(builtin('crypto').randomInt(1000)).padStart(3, '0')}Z`);
}
