// The Warning Events that say who removed a key, and why.
import { Fault, isFault, toFault } from '../../base/fault';
import type { ObjectRef } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { publicText } from '../../base/text';
import { EventRecorder } from '../../reporting/events';
import { groupBy, textAt } from '../fields';
import { NAMESPACE, typeName, versionsOf } from '../kinds';
import { count, wrap } from '../layout';
import { OWN_NAME, type Session } from '../session';
import { columns, describeError, print } from '../terminal';
import { FATAL, type RemoveFlags } from './removal';

const WHO_AM_I = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
const MAX_REASON_LENGTH = 500;
/**
 * A run on up to this many objects gives each its own Event. In a larger run that would double the writes, so
 * objects share Events that name them, up to this many in one.
 */
const BATCH = 100;
const EVENTS_AT_ONCE = 8;

export function checkReason({ reason = '' }: RemoveFlags): void {
  if (reason.length <= MAX_REASON_LENGTH) return;
  throw new Fault('INVALID_OPTION', `--reason takes at most ${MAX_REASON_LENGTH} characters. Shorten it.`);
}

/** An Event that cannot be written fails no removal: `finish` says so, and neither method rejects. */
export class RemovalRecord {
  private readonly events: EventRecorder;
  private readonly waiting: ObjectRef[] = [];
  private user: Promise<string> | undefined;
  private failure: Fault | undefined;
  private unrecorded = 0;
  private diverted = false;

  constructor(
    private readonly session: Session,
    private readonly flags: RemoveFlags,
    private readonly total: number,
  ) {
    this.events = new EventRecorder(session.api, OWN_NAME);
  }

  /** Call it once the key has gone from the object. */
  async add(ref: ObjectRef): Promise<void> {
    if (this.flags.dryRun) return;
    this.waiting.push(ref);
    if (this.total <= BATCH || this.waiting.length === BATCH) await this.flush();
  }

  async finish(): Promise<void> {
    await this.flush();
    const say = (text: string): void => print(wrap(text, columns()));
    if (this.diverted) say('A terminating namespace takes no Events, so the record is in namespace default.');
    if (this.failure) {
      const cause = describeError(this.failure, 'write an Event');
      say(`No Event records ${count(this.unrecorded, 'removal')}. ${cause}`);
    }
  }

  private async flush(): Promise<void> {
    const groups = groupBy(this.waiting.splice(0), (ref) => `${typeName(ref)} ${ref.namespace ?? ''}`);
    await forEachBounded(groups.values(), EVENTS_AT_ONCE, async (refs) => {
      try {
        if (this.failure && isHopeless(this.failure)) throw this.failure;
        await this.write(refs);
      } catch (err) {
        this.failure = toFault(err);
        this.unrecorded += refs.length;
      }
    });
  }

  private async write(refs: [ObjectRef, ...ObjectRef[]]): Promise<void> {
    const { key, reason } = this.flags;
    const [first] = refs;
    const user = await (this.user ??= userOf(this.session));
    const why = reason ? `Reason: ${publicText(reason, MAX_REASON_LENGTH)}` : 'No reason was given.';
    const names = refs.map(({ name }) => name).join(', ');
    const message = `${user} removed this key from ${first.kind} ${names}, skipping its cleanup. ${why}`;
    const note = { type: 'Warning', reason: 'FinalizerRemoved', key, message } as const;
    try {
      await this.events.insist(first, note);
    } catch (err) {
      if (!first.namespace || !isFault(err, 'REJECTED') || err.details?.status !== 403) throw err;
      // Its namespace is terminating. An Event about the Namespace itself is stored in `default`.
      await this.events.insist({ ...NAMESPACE, name: first.namespace, uid: '' }, note);
      this.diverted = true;
    }
  }
}

function isHopeless({ code }: Fault): boolean {
  return FATAL.has(code) || code === 'TIMEOUT';
}

/** The name that the server knows the user by. Any user may ask for it. */
async function userOf({ api, catalog, context, flags }: Session): Promise<string> {
  const [kind] = versionsOf(catalog, WHO_AM_I);
  const body = { ...WHO_AM_I, apiVersion: kind?.apiVersion };
  const reply = kind && (await api.send({ verb: 'create', kind, body }).catch(() => undefined));
  const name = textAt(reply?.body, 'status', 'userInfo', 'username') || flags.as;
  return publicText(name ? `User ${name}` : `The user of context ${context}`);
}
