import { isFault } from '../../base/fault';
import type { KubeObject, ObjectRef, Resource } from '../../base/object';
import type { GuardedOptions } from '../../cluster/guarded';
import { mayBe } from '../arguments';
import type { HeldObjects } from './held-objects';
import type { Need } from './needs';
import { covers, type Scope } from './scope';
import type { Warnings } from './warnings';
import type { WhoNeeds } from './who-needs';

/** What `hold`, `finalize` and `sweep` share. */
export interface Settings extends Scope {
  writeOptions: GuardedOptions<KubeObject>;
  objects: HeldObjects;
  whoNeeds: WhoNeeds;
  warnings: Warnings;
}

/** Works on an object that an owner's record names, unless that is outside the configured kinds and namespaces. */
export async function follow(
  settings: Settings,
  owner: ObjectRef,
  entry: Need,
  signal: AbortSignal | undefined,
  work: (need: Need) => Promise<unknown>,
): Promise<void> {
  const kind = settings.kinds.find((listed) => mayBe(entry, listed));
  try {
    // The version in the record may be one that is no longer served.
    if (kind && (await isInScope(settings, kind, entry, signal))) await work({ ...entry, ...kind });
    else settings.warnings.ignored(owner, entry);
  } catch (err) {
    // No object can have that address, so `hold` did not write it.
    if (isFault(err, 'INVALID_OBJECT')) settings.warnings.ignored(owner, entry);
    // Its CRD is gone, and will not come back to let the owner go. If an object is left, a sweep frees it.
    else if (!isFault(err, 'UNKNOWN_KIND')) throw err;
  }
}

/** A request ignores the namespace of a cluster-scoped kind, so a false one would pass that object off as a neighbour. */
async function isInScope(
  scope: Scope,
  kind: Resource,
  { namespace }: Need,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (!covers(scope, namespace)) return false;
  return (await scope.api.transport.serve(kind, signal)).namespaced === Boolean(namespace);
}
