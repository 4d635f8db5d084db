import { isFault } from '../../base/fault';
import type { KubeObject, ObjectRef } from '../../base/object';
import type { Api } from '../../cluster/api';
import type { Plan } from '../plan/plan';
import { DetachedStore } from './detached';

/**
 * Changes the last copy of an object that no longer exists, while its cleanup is repaired. It gives undefined,
 * which ends the repair, once another object has taken the name.
 */
export class GoneStore extends DetachedStore<KubeObject> {
  override readonly storesAtOnce = true;

  constructor(
    private readonly api: Api,
    private readonly ref: ObjectRef,
    private readonly signal: AbortSignal | undefined,
  ) {
    super({});
  }

  /** What a handler deletes by name may belong to the new object by now. */
  override async read(object: KubeObject): Promise<KubeObject | undefined> {
    try {
      return (await this.api.get(this.ref, { signal: this.signal, metadataOnly: true })) ? undefined : object;
    } catch (err) {
      if (isFault(err, 'UNKNOWN_KIND')) return object;
      throw err;
    }
  }

  /** A later key's handler starts on the copy that this gives, so the name is checked again. */
  override async writeKeys(
    object: KubeObject,
    planFor: (copy: KubeObject) => Plan,
    onStored: (plan: Plan) => void,
  ): Promise<KubeObject | undefined> {
    const changed = await super.writeKeys(object, planFor, onStored);
    return changed?.metadata?.finalizers?.length ? this.read(changed) : changed;
  }

  override writeStatus(object: KubeObject): Promise<{ object: KubeObject; changed: boolean }> {
    return Promise.resolve({ object, changed: false });
  }
}
