// What someone else may change in an object, in a few bytes. It leaves out all that this package writes in the
// metadata, so only our writes of the status need bookkeeping.
import { BoundedMap } from '../../base/bounded-map';
import { builtin } from '../../base/builtin';
import { field, sameJson } from '../../base/json';
import { finalizersOf, graceEndsAt, type KubeObject } from '../../base/object';
import { processWide, VERSION } from '../../base/versions';
import { usersAnnotations } from '../../reporting/own-annotations';

/** How many of our own writes in a row are recognised. */
const MAX_OWN_WRITES = 32;
/** Our own writes of a status, by any registry: for each digest, the one that it replaced. */
const ownStatuses = processWide(`statuses@${VERSION}`, () => new BoundedMap<string, string>(10_000));

export interface Fingerprint {
  generation: number | undefined;
  metadata: string | undefined;
  status: string;
  /** Everything else, such as `spec`. Undefined if there is nothing else, as in a copy of the metadata alone. */
  content: string | undefined;
}

/** `more` is any change beyond the status. */
export type Change = 'none' | 'status' | 'more';

/** `ours` are the registry's own keys. */
export function fingerprintOf(object: KubeObject, ours: ReadonlySet<string>): Fingerprint {
  const { labels, generation } = object.metadata ?? {};
  const metadata = [
    labels,
    usersAnnotations(object, ours),
    finalizersOf(object).filter((key) => !ours.has(key)),
    field(object.metadata, 'ownerReferences'),
    // A second delete can cut a Pod's grace period short.
    String(graceEndsAt(object)),
  ];
  const content = {
    ...object,
    apiVersion: undefined,
    kind: undefined,
    metadata: undefined,
    status: undefined,
  };
  const isBare = Object.values<unknown>(content).every((value) => value === undefined);
  return {
    generation,
    metadata: digest(metadata),
    status: statusDigest(object),
    content: isBare ? undefined : (digest(content) ?? String(generation)),
  };
}

export function changeBetween(before: Fingerprint, after: Fingerprint): Change {
  if (before.metadata !== after.metadata) return 'more';
  if (before.content === after.content) return isOwnChange(before.status, after.status) ? 'none' : 'status';
  // A copy of the metadata alone shows by its generation whether more than the status may have changed.
  const sameGeneration = after.generation !== undefined && after.generation === before.generation;
  return after.content === undefined && sameGeneration ? 'status' : 'more';
}

/**
 * Notes a write of the status as our own, unless its reply carries someone else's change too. `overwrite` sets
 * all that we wrote in a status, so that only what others wrote can differ.
 */
export function noteOwnStatus(
  before: KubeObject,
  after: KubeObject,
  overwrite: (status: unknown) => unknown,
): void {
  const others = (object: KubeObject): unknown => overwrite(field(object, 'status'));
  const [from, to] = [statusDigest(before), statusDigest(after)];
  if (from !== to && sameJson(others(before), others(after))) ownStatuses.set(to, from);
}

function isOwnChange(from: string, to: string): boolean {
  let status: string | undefined = to;
  for (let writes = 0; status !== undefined && writes <= MAX_OWN_WRITES; writes++) {
    if (status === from) return true;
    status = ownStatuses.get(status);
  }
  return false;
}

function statusDigest(object: KubeObject): string {
  return digest([object.metadata?.uid, field(object, 'status') ?? {}]) ?? '';
}

/** NaN, which compares with nothing, where the server's versions are not numbers. */
export function versionOf({ metadata }: KubeObject): number {
  const version = Number(metadata?.resourceVersion || NaN);
  return Number.isSafeInteger(version) ? version : NaN;
}

/** Undefined for a value that is nested too deeply to be written out. */
function digest(value: unknown): string | undefined {
  try {
    const hash = builtin('crypto').createHash('sha256').update(JSON.stringify(value));
    return hash.digest().toString('base64', 0, 12);
  } catch {
    return undefined;
  }
}
