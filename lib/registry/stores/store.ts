import type { Explained, Explanation } from '../../reporting/explain';
import type { Plan } from '../plan/types';
import type { StatusChange } from './status';

/** Where one object's changes go. Each method gives the newest copy, or undefined if the object is gone. */
export interface Store<T> {
  /** False if changes are made to a copy, and take effect only when the caller stores it. */
  readonly storesAtOnce: boolean;
  /** False once further handlers must wait for the caller to store something. */
  readonly acceptsHandlers: boolean;
  /** Is called each time that handlers start. */
  handlersStarted(): void;
  read(object: T): Promise<T | undefined>;
  /** Asks `planFor` again for each newer copy, and tells `onStored` of each plan that took effect. */
  writeKeys(object: T, planFor: (copy: T) => Plan, onStored: (plan: Plan) => void): Promise<T | undefined>;
  writeStatus(
    object: T,
    changes: readonly StatusChange[],
  ): Promise<{ object: T | undefined; changed: boolean }>;
  /** Brings the object's reports in line with its unfinished keys. It never rejects. */
  explain(object: T, explanation: Explanation): Promise<Explained<T>>;
}
