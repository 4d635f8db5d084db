import { isFault } from '../../base/fault';
import type { KubeObject, ObjectRef } from '../../base/object';
import type { Api } from '../../cluster/api';
import type { CallOptions } from '../../cluster/transport';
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
    return (await uidAt(this.api, this.ref, { signal: this.signal })) === undefined ? object : undefined;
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

/** The uid of whichever object has this one's name. With its CRD gone, none has. */
export async function uidAt(api: Api, ref: ObjectRef, options: CallOptions): Promise<string | undefined> {
  try {
    return (await api.get(ref, { ...options, metadataOnly: true }))?.metadata?.uid;
  } catch (err) {
    if (isFault(err, 'UNKNOWN_KIND')) return undefined;
    throw err;
  }
}
