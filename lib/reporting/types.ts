import type { Fault } from '../base/fault';
import type { ObjectRef } from '../base/object';

/** A key whose cleanup has not finished. */
export interface PendingKey {
  key: string;
  /** `waiting`: its handler asked for time. `blocked`: other keys go first. `failed`: see the result's `err`. */
  reason: 'waiting' | 'blocked' | 'failed';
  /** One line of at most 256 characters. Only the message about a missing key, with its command, is longer. */
  message: string;
}

/** What `observe` is told. Later releases may add types. */
export type FinalizerEvent = { object: ObjectRef; key: string } & (
  | {
      /** A handler has run. */
      type: 'handled';
      outcome: 'done' | 'waiting' | 'failed';
      attempt: number;
      durationMs: number;
      /** Why it failed, unless it was aborted. What the handler threw is the `cause`. */
      err?: Fault;
    }
  | {
      /** A call ended with this key unfinished. Sent again on every such call. */
      type: 'pending';
      reason: PendingKey['reason'];
      message: string;
      /** The deletionTimestamp in milliseconds since 1970; undefined on a live object. */
      deletedAt: number | undefined;
      /** Set while the registry's `pause` holds the key, so that an alert can leave it out. */
      paused?: true;
    }
  | {
      /** A key that was pending is so no longer: it was removed, or its object is gone. */
      type: 'cleared';
    }
  | {
      /** `giveUpAfterMs` has passed, so the key is being removed with its cleanup unfinished. */
      type: 'gaveUp';
      message: string;
    }
  | {
      /** The key's handler will never finish: the deletion came before the key, or someone removed it by force. */
      type: 'skipped';
      message: string;
    }
);

/** A pending key, and the name under which the object holds it, which may be a former one. */
export interface Unfinished extends PendingKey {
  heldAs: string;
}
