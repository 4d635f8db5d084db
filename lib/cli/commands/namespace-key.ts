// A key in a Namespace's `spec.finalizers`. Kubernetes' own empties the namespace, and is never removed.
import { Fault } from '../../base/fault';
import type { KubeObject, ObjectRef } from '../../base/object';
import { refusal } from '../../cluster/refusals';
import { isSuccess } from '../../cluster/replies';
import type { ApiRequest } from '../../cluster/transport';
import { specKeysOf } from '../diagnosis/details';
import { Inventory } from '../diagnosis/inventory';
import { NAMESPACE_KEY } from '../diagnosis/known-keys';
import type { ClusterReader } from '../diagnosis/reader';
import { nameOf } from '../fields';
import { NAMESPACE } from '../kinds';
import { OWN_NAME } from '../session';
import { whyCommand } from '../suggest';
import { NEVER_A_NAMESPACE, type Outcome, type RemoveFlags } from './removal';

/** Throws if the namespace could go with the key while it still has objects. */
export async function checkStrandsNothing(
  reader: ClusterReader,
  flags: RemoveFlags,
  object: KubeObject,
): Promise<void> {
  const name = nameOf(object);
  if (flags.key !== NAMESPACE_KEY) {
    if (specKeysOf({ kind: NAMESPACE, object }).includes(NAMESPACE_KEY)) return;
    // Someone may have forced Kubernetes' key away.
    const inventory = new Inventory(reader);
    if ((await inventory.contents(name)).length === 0 && inventory.gaps.length === 0) return;
  }
  const why = whyCommand(flags, { ...NAMESPACE, name });
  throw new Fault('INVALID_KEY', `${NEVER_A_NAMESPACE} See what holds it: ${why}`);
}

/** It is sent with the version that was checked, so that any change since then fails it. */
export async function removeSpecKey(
  { session: { api } }: ClusterReader,
  { key, dryRun }: RemoveFlags,
  { name }: ObjectRef,
  object: KubeObject,
): Promise<Outcome> {
  const finalizers = specKeysOf({ kind: NAMESPACE, object }).filter((held) => held !== key);
  const request: ApiRequest = {
    verb: 'update',
    kind: await api.transport.serve(NAMESPACE),
    name,
    subresource: 'finalize',
    query: { dryRun: dryRun ? 'All' : undefined, fieldManager: OWN_NAME },
    body: { ...object, spec: { finalizers } },
  };
  const reply = await api.send(request);
  if (!isSuccess(reply)) throw refusal(request, reply);
  return 'removed';
}
