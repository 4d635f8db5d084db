import { Fault } from '../../base/fault';
import { field, merge, sameJson } from '../../base/json';
import { type KubeObject, withFinalizerList } from '../../base/object';
import { recordAnnotations } from '../../reporting/catch-up';
import { withCondition } from '../../reporting/condition';
import type { Explained, Explanation } from '../../reporting/explain';
import { logFailures } from '../../reporting/failure-log';
import { changesObject, type Plan } from '../plan/plan';
import { applyStatus, type StatusChange } from './status';
import type { Store } from './store';

/** Makes no request: it changes a copy of the object, which the caller then stores. */
export class DetachedStore<T extends KubeObject> implements Store<T> {
  readonly storesAtOnce: boolean = false;
  acceptsHandlers = true;

  constructor(private readonly options: { condition?: string | undefined }) {}

  /** A key's removal must be stored before any later handler starts, so each call runs one step of a chain. */
  handlersStarted(): void {
    this.acceptsHandlers = this.storesAtOnce;
  }

  read(object: T): Promise<T | undefined> {
    return Promise.resolve(object);
  }

  writeKeys(object: T, planFor: (copy: T) => Plan, onStored: (plan: Plan) => void): Promise<T | undefined> {
    const plan = planFor(object);
    let changed = withFinalizerList(object, plan.keys);
    const records = new Map([...plan.records, ...plan.receipts]);
    if (records.size > 0) {
      const annotations = merge(object.metadata?.annotations, recordAnnotations(object, records));
      changed = { ...changed, metadata: { ...changed.metadata, annotations } };
      this.acceptsHandlers = this.storesAtOnce;
    }
    onStored(plan);
    // A `when` that looks at the finalizers would add and remove its key by turns, for ever.
    const next = planFor(changed);
    const undone =
      next.add.some((key) => plan.remove.includes(key)) || next.remove.some((key) => plan.add.includes(key));
    if (!changesObject(next) || !undone) return Promise.resolve(changed);
    const fix = 'It must be pure, and must not look at the finalizers';
    return Promise.reject(
      new Fault('WHEN_FAILED', `A \`when\` changed its answer for the same object. ${fix}.`),
    );
  }

  writeStatus(object: T, changes: readonly StatusChange[]): Promise<{ object: T; changed: boolean }> {
    const before = field(object, 'status') ?? {};
    const status = applyStatus(before, changes);
    const changed = !sameJson(before, status);
    return Promise.resolve({ object: changed ? { ...object, status } : object, changed });
  }

  explain(object: T, { unfinished }: Explanation): Promise<Explained<T>> {
    const { condition } = this.options;
    logFailures(object, unfinished);
    const explained = condition ? withCondition(object, condition, unfinished) : object;
    return Promise.resolve({ object: explained, statusUpdated: explained !== object });
  }
}
