// The server works out who manages each field even for a write after which it deletes the object. For a large
// object that is a third to a half of the write's cost, and it is skipped if the write resets `managedFields`.
import { field } from '../base/json';
import { finalizersOf, type KubeObject, type ObjectRef } from '../base/object';
import type { Api, PatchOptions } from './api';
import { type PatchOp, stillHolds } from './patches';

const PATH = '/metadata/managedFields';
const RESET: PatchOp = { op: 'add', path: PATH, value: [{}] };
/** These can outlive their last key, and would keep the reset. */
const OUTLIVING = new Set(['Pod', 'Namespace']);

/** The clients on whose cluster an object has outlived a reset all the same. They send no more. */
const surprised = new WeakSet<Api>();

/** Sends the write that takes a terminating object's last key, with a reset if the object then goes. */
export async function withReset(
  api: Api,
  ref: ObjectRef,
  { metadata }: KubeObject,
  options: PatchOptions,
  write: (reset: PatchOp[]) => Promise<KubeObject | undefined>,
): Promise<KubeObject | undefined> {
  const managers = field(metadata, 'managedFields');
  // An aggregated API may have grace periods too, or kinds that stand for a Namespace and have none at all.
  const goes = field(metadata, 'deletionGracePeriodSeconds') === 0 && !OUTLIVING.has(ref.kind);
  if (!managers || !goes || surprised.has(api)) return write([]);
  const reply = await write([RESET]);
  const [key] = finalizersOf(reply ?? {});
  if (!reply || key === undefined) return reply;
  // A mutating webhook has put a key back, so the reset was stored.
  surprised.add(api);
  return api.patch(ref, [stillHolds(reply, key), { op: 'add', path: PATH, value: managers }], options);
}
