import type { Departure, Loop, Participant } from '../base/job';
import type { KubeObject } from '../base/object';
import type { EchoFilter } from './echo-filter';

/** A registry that has been called for the object. */
export interface Member {
  participant: Participant;
  held: Departure['held'];
  nested: boolean;
  /** Another registry of its nest is cleaned up before it. */
  hasInner: boolean;
  /** It has been called with the object's posthumous copy. See departed.ts. */
  posthumous: boolean;
  /** Whether it has heard of the object's departure. `outdated`: it has, but has had a call for the object since. */
  told: 'no' | 'yes' | 'outdated';
}

/** A reconcile or a repair in progress. */
export interface Pass {
  /** The object has changed meanwhile. */
  changed: boolean;
  /** Another pass must follow at once: someone else made the change, or the object was enqueued or invited. */
  again: boolean;
  /** It has been reported as hanging. */
  hung: boolean;
  /** The invitations that this pass answers. */
  invitations: (() => void)[] | undefined;
}

/** What the loop knows of one object, from its first event to its last. */
export class Entry<T extends KubeObject> {
  /** `left`: the informer no longer sees it. `deleted`: the server has said that it no longer exists. */
  presence: 'watched' | 'left' | 'deleted' = 'watched';
  /** Whether it needs a reconcile. */
  due = false;
  pass: Pass | undefined;
  /** When a registry asked to be called again. */
  dueAt = Infinity;
  /** Reconciles in a row that asked for a backoff. */
  failures = 0;
  /** The registry's faults that `onError` was last told of. */
  reported: readonly unknown[] | undefined;
  enqueued: object | undefined;
  echoes: EchoFilter | undefined;
  /** In the order in which a live object reaches them. */
  members: Member[] = [];
  /** The invitations that the next pass will answer. */
  invitations: (() => void)[] | undefined;
  /** The calls that only wait for slow handlers, and when the last of them resumed. */
  resting: Set<() => boolean> | undefined;
  restedAt = -Infinity;

  constructor(
    readonly id: string,
    public object: T,
  ) {}

  beginPass(): Pass {
    const { invitations } = this;
    this.invitations = undefined;
    this.dueAt = Infinity;
    return (this.pass = { changed: false, again: false, hung: false, invitations });
  }

  endPass(): void {
    const invitations = this.pass?.invitations;
    this.pass = undefined;
    invitations?.forEach((onOver) => onOver());
  }

  /** Nobody should keep a slot free for the object now. */
  declineInvitations(): void {
    const invitations = [
      ...(this.pass?.invitations?.splice(0) ?? []),
      ...(this.invitations?.splice(0) ?? []),
    ];
    for (const onOver of invitations) onOver();
  }

  /** Tells the resting calls that something has happened. True if one of them resumes. */
  rouse(): boolean {
    return this.resting !== undefined && [...this.resting].filter((listener) => listener()).length > 0;
  }

  /** Has a registry drop what it remembers of the object. Release 0.2 does the same, given these fields. */
  forget({ participant }: Member, loop: Loop): void {
    participant.departed({
      last: this.object,
      held: 'terminating',
      witnessed: false,
      loop,
      onlyForget: true,
    });
  }
}
