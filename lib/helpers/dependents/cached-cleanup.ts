// Many cleanups at once, without a scan of etcd for each few of them.
//
// The API server's cache answers a list at a small part of etcd's cost, but may be out of date by any amount. That
// is harmless for finding children, since each write names the version that was listed. It would be harmful for
// concluding that none is left. But the cache applies a kind's changes in order: once it has dropped the children
// that this call removed, it is newer than those writes, and as good as a current list made after them.
import { forEachBounded } from '../../base/pool';
import { IN_FLIGHT } from '../limits';
import { NUMBER } from '../versions';
import type { Child, Outcome } from './children';
import type { OwnedChildren } from './shared-list';

/** How many lists may show that the cache is still behind, before a current one is asked for. */
const TRIES = 4;

/** True only if it has removed children and proved that none is left. Otherwise a current list must decide. */
export async function clearThroughCache(
  list: () => Promise<OwnedChildren>,
  remove: (child: Child) => Promise<Outcome>,
): Promise<boolean> {
  const found = await list();
  const { children } = found;
  if (!found.versions || found.faults.length > 0 || children.length === 0) return false;
  if (children.some(({ terminating, resourceVersion }) => terminating || !NUMBER.test(resourceVersion)))
    return false;

  const outcomes: (Outcome | 'failed')[] = [];
  await forEachBounded(children, IN_FLIGHT, async (child) => {
    outcomes.push(await remove(child).catch(() => 'failed' as const));
  });
  // A child that was gone or changed already says nothing about the present.
  if (outcomes.some((outcome) => outcome !== 'done')) return false;

  const listed = new Set(children.map(({ resourceVersion }) => resourceVersion));
  let afterWrites: bigint | undefined;
  for (let tries = 0; tries < TRIES; tries++) {
    const { children: left, faults, versions } = await list();
    if (!versions || faults.length > 0) return false;
    // Another API server's cache may be so old that it has never had these children.
    if ([...listed].some((version) => versions.oldest < BigInt(version))) continue;
    if (left.some(({ resourceVersion }) => !listed.has(resourceVersion))) return false;
    if (left.length > 0) continue;
    // Each of `namespaces` has a list of its own, and all must be as new as the ones that showed the writes.
    afterWrites ??= versions.newest;
    if (versions.oldest >= afterWrites) return true;
  }
  return false;
}
