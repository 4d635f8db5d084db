// A write through one version of a custom resource drops the stored fields that this version lacks, even if it
// changes only the metadata. A write through the version that the kind is stored in drops nothing. Discovery
// says which that is, and needs no right, whereas few controllers may read CRDs.
import { builtin } from '../base/builtin';
import { field, type JsonObject, pointerTo } from '../base/json';
import { groupOf, type KubeObject } from '../base/object';
import { orAbort } from '../base/time';
import { applyPatch } from './apply-patch';
import { groupVersionPath } from './discovery';
import { changeOps, isAboutKeys, type PatchOp, unchanged } from './patches';
import { refusalOf } from './refusals';
import { isSuccess } from './replies';
import type { RestMapping, Transport } from './transport';

/** The only metadata that a conversion webhook may change. */
const MAPS = ['labels', 'annotations'] as const;

export class StorageVersions {
  /** Discovery gives a new mapping at each refresh, so these answers are as fresh as its own. */
  private readonly found = new WeakMap<RestMapping, Promise<RestMapping | undefined>>();
  /** The usual kinds, which are stored in the version that is asked for. */
  private readonly plain = new WeakSet<RestMapping>();

  constructor(private readonly transport: Transport) {}

  /** Whether the kind may be stored in another version that is served. It sends no request. */
  mayDiffer(kind: RestMapping): boolean {
    // A CRD's group has a dot.
    if (!kind.storageVersionHash || this.plain.has(kind) || !groupOf(kind.apiVersion).includes('.'))
      return false;
    if (kind.storageVersionHash !== hashOf(kind.apiVersion, kind.kind)) return true;
    this.plain.add(kind);
    return false;
  }

  /** The kind in that other version, if there is one. */
  otherThan(kind: RestMapping, signal: AbortSignal | undefined): Promise<RestMapping | undefined> {
    let stored = this.found.get(kind);
    if (!stored) {
      // Callers share the answer, so no one's signal may end the search.
      stored = this.find(kind);
      this.found.set(kind, stored);
      stored.catch(() => this.forget(kind));
    }
    return orAbort(stored, signal);
  }

  forget(kind: RestMapping): void {
    this.found.delete(kind);
  }

  private async find(kind: RestMapping): Promise<RestMapping | undefined> {
    // Asked again, because the mapping's hash may name a version that has just been withdrawn.
    const hash = field(await this.entryFor(kind), 'storageVersionHash');
    const stored = (await this.discover(`/apis/${groupOf(kind.apiVersion)}`, 'versions'))
      .map((version) => ({ ...kind, apiVersion: String(field(version, 'groupVersion')) }))
      .find((candidate) => hashOf(candidate.apiVersion, kind.kind) === hash);
    // Kubernetes stores some of its own kinds in a version that does not serve them, and converts without loss.
    return stored && stored.apiVersion !== kind.apiVersion && (await this.entryFor(stored))
      ? stored
      : undefined;
  }

  private async entryFor({ apiVersion, plural }: RestMapping): Promise<unknown> {
    const resources = await this.discover(groupVersionPath(apiVersion), 'resources');
    return resources.find((resource) => field(resource, 'name') === plural);
  }

  private async discover(path: string, list: string): Promise<unknown[]> {
    const reply = await this.transport.getPath?.(path);
    // If the CRD has gone, the write itself will say so.
    if (reply && !isSuccess(reply) && reply.status !== 404)
      throw refusalOf(`discover the versions at ${path}`, reply);
    const items = field(reply?.body, list);
    return Array.isArray(items) ? (items as unknown[]) : [];
  }
}

export function touchesMaps(ops: readonly PatchOp[]): boolean {
  return ops.some(({ path }) => MAPS.some((map) => path.startsWith(pointerTo('/metadata', map))));
}

/**
 * Operations that do to `stored` what `ops` do to `seen`, which is the same object in another version. A conversion
 * webhook may keep its data in an annotation that only one of the two shows, so that only one has a map to add to.
 * Undefined if the operations fail on `seen` too, or if the object changed between the two reads.
 */
export function translate(
  ops: readonly PatchOp[],
  seen: KubeObject,
  stored: KubeObject,
): PatchOp[] | undefined {
  const wanted = applyPatch(seen, ops);
  if (!wanted || seen.metadata?.resourceVersion !== stored.metadata?.resourceVersion) return undefined;
  const changes = MAPS.flatMap((map) => {
    const [before, after, current] = [seen, wanted, stored].map(({ metadata }) => metadata?.[map]);
    const names = Object.keys({ ...before, ...after }).filter(
      (name) => field(before, name) !== field(after, name),
    );
    if (names.length === 0) return [];
    const edits: JsonObject = Object.fromEntries(names.map((name) => [name, field(after, name)]));
    return changeOps(pointerTo('/metadata', map), current, { ...current, ...edits });
  });
  return [unchanged(stored), ...changes, ...ops.filter(isAboutKeys)];
}

/** Discovery names the storage version only by this hash. */
export function hashOf(apiVersion: string, kind: string): string {
  return builtin('crypto')
    .createHash('sha256')
    .update(`${apiVersion}/${kind}`)
    .digest()
    .toString('base64', 0, 8);
}
