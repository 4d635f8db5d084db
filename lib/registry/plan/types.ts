import type { CatchUpState } from '../../reporting/catch-up';
import type { Registration } from '../keys/registration';

/** What is to be done next about one copy of an object. */
export interface Plan {
  /** The list of finalizers that the object should hold next. */
  keys: string[];
  /** The names that this adds to the list, and those that it removes. */
  add: string[];
  remove: string[];
  /** The keys whose end this plan stores, by a removal or by a record. */
  leaving: string[];
  /** Those of them that go without a run. Their record is `skipped`, since `done` shows that a key has started. */
  dropped: Set<string>;
  /** The names that would have been removed, but for `keepKeys`. */
  kept: string[];
  /** Some removal rests on `when`, which may read any field, so it holds only for this exact version. */
  needsExactVersion: boolean;
  /** The only change is to retired names on a terminating object, which can share the handlers' patch. */
  canShareHandlersPatch: boolean;
  /** The former and retired names that a live object holds. */
  outdated: string[];
  /** The handlers that may start, once the changes are stored. */
  run: Registration[];
  /** The handlers that wait for the keys that `by` lists. With `external`, another controller's is among them.
   * `missing` names a key that the object lacks. */
  blocked: {
    registration: Registration;
    by: () => string[];
    external: boolean;
    missing: string | undefined;
  }[];
  /** The keys that the object lacks and that others wait for, since nothing says what became of them. */
  missing: Registration[];
  /** Every key that has something to be done about it, now or later. */
  active: Set<string>;
  /** The keys whose `when` gave no answer. They are neither added nor removed. */
  undecided: { registration: Registration; cause: unknown }[];

  // The rest is for keys that the object lacks: see catch-up.ts.
  /** The records to store. Undefined erases one. */
  records: Map<string, CatchUpState | undefined>;
  /** The leaving keys whose end is recorded in the same write, if the server allows it. */
  receipts: Map<string, CatchUpState>;
  /** The unfinished keys that count as held, though the object lacks them. */
  caughtUp: string[];
  /** A finished key that stays in the list, so that the object outlives the keys in `caughtUp`. */
  anchor?: string | undefined;
  /** The keys whose cleanup is owed and will not run. Each must be reported. */
  missed: { key: string; message: string }[];
}

/** What the plan must know that the object does not show. */
export interface Progress {
  /** The keys whose cleanup has finished, or has been given up. */
  finished: ReadonlySet<string>;
  /** The keys whose handlers are at work. None is dropped meanwhile, or a later one would start beside it. */
  running?: ReadonlySet<string> | undefined;
  /** Leave former and retired names on a live object for now. */
  keepOutdated: boolean;
  /** Leave the keys that `when` would drop for now. */
  keepDropped?: boolean | undefined;
  /** The registry is paused: only the keys in `finished` may go. */
  keepKeys?: boolean | undefined;
  seen?: Seen | undefined;
  nested?: NestedKeys | undefined;
}

/** What this process has seen since the object began to terminate. */
export interface Seen {
  /** Whether some copy held the key. */
  held(key: string): boolean;
  /** Whether this process has started the key's handler. */
  started(key: string): boolean;
}

/** The keys of the other wrappers in a registry's nest: those that are cleaned up before its own, and after. */
export interface NestedKeys {
  earlier: readonly string[];
  later: readonly string[];
}
