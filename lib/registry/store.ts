import { Fault } from '../base/fault';
import { field, type JsonObject, merge, sameJson } from '../base/json';
import {
  describeRef,
  isTerminating,
  type KubeObject,
  type ObjectRef,
  withFinalizerList,
} from '../base/object';
import type { Api } from '../cluster/api';
import { patchOnce, patchUntilSettled } from '../cluster/guarded';
import { changeOps, type PatchOp, removeKeys, setKeys, unchanged } from '../cluster/patches';
import { removeAnnotations } from '../reporting/annotations';
import type { Plan } from './plan';

/** Where one object's changes go. Each method gives the newest copy, or undefined if the object is gone. */
export interface Store<T> {
  read(object: T): Promise<T | undefined>;
  /** Asks `planFor` again for each newer copy, and tells `onStored` of each plan that took effect. */
  writeKeys(object: T, planFor: (copy: T) => Plan, onStored: (plan: Plan) => void): Promise<T | undefined>;
  writeStatus(
    object: T,
    patches: readonly JsonObject[],
  ): Promise<{ object: T | undefined; patched: boolean }>;
}

export function changesKeys({ add, remove }: Plan): boolean {
  return add.length + remove.length > 0;
}

/** The status after the patches, or undefined if they change nothing. */
function patchedStatus(object: KubeObject, patches: readonly JsonObject[]): JsonObject | undefined {
  const status = field(object, 'status') ?? {};
  const patched = patches.reduce<unknown>(merge, status) as JsonObject;
  return sameJson(status, patched) ? undefined : patched;
}

/** Changes copies, for the caller to store. */
export class DetachedStore<T extends KubeObject> implements Store<T> {
  read(object: T): Promise<T> {
    return Promise.resolve(object);
  }

  writeKeys(object: T, planFor: (copy: T) => Plan, onStored: (plan: Plan) => void): Promise<T> {
    const plan = planFor(object);
    const changed = withFinalizerList(object, plan.keys);
    onStored(plan);
    if (!changesKeys(planFor(changed))) return Promise.resolve(changed);
    const fix = 'It must be pure, and must not look at the finalizers';
    return Promise.reject(
      new Fault('WHEN_FAILED', `A \`when\` changed its answer for the same object. ${fix}.`),
    );
  }

  writeStatus(object: T, patches: readonly JsonObject[]): Promise<{ object: T; patched: boolean }> {
    const status = patchedStatus(object, patches);
    return Promise.resolve({
      object: status ? { ...object, status } : object,
      patched: status !== undefined,
    });
  }
}

/** Changes the object on the server, with guarded patches. */
export class ClusterStore<T extends KubeObject> implements Store<T> {
  constructor(
    private readonly api: Api,
    private readonly ref: ObjectRef,
    private readonly options: { fieldManager: string; signal: AbortSignal | undefined },
  ) {}

  read(): Promise<T | undefined> {
    return this.api.read(this.ref, this.options) as Promise<T | undefined>;
  }

  writeKeys(object: T, planFor: (copy: T) => Plan, onStored: (plan: Plan) => void): Promise<T | undefined> {
    let plan: Plan;
    return patchUntilSettled(this.api, this.ref, object, (copy) => keyOps(copy, (plan = planFor(copy))), {
      ...this.options,
      extras: (copy) => removeAnnotations(copy, plan.remove),
      onPatched: () => onStored(plan),
    });
  }

  async writeStatus(
    object: T,
    patches: readonly JsonObject[],
  ): Promise<{ object: T | undefined; patched: boolean }> {
    const decide = (copy: T): PatchOp[] => {
      const status = patchedStatus(copy, patches);
      return status ? changeOps('/status', field(copy, 'status'), status) : [];
    };
    const written = await patchOnce(this.api, this.ref, object, decide, { ...this.options, status: true });
    if (!written.patched || field(written.object, 'status') !== undefined) return written;
    const fix = 'Give its CRD a status, or do not call setStatus';
    throw new Fault(
      'STATUS_NOT_STORED',
      `The server dropped the status of ${describeRef(this.ref)}. ${fix}.`,
    );
  }
}

function keyOps(object: KubeObject, plan: Plan): PatchOp[] {
  if (!changesKeys(plan)) return [];
  const ops = isTerminating(object) ? removeKeys(object, plan.remove) : setKeys(object, plan.keys);
  return plan.exact ? [unchanged(object), ...ops] : ops;
}
