// News is a change that someone else made. It is told from content, so our own writes need no bookkeeping,
// but for those of a status.
import { builtin } from '../../base/builtin';
import { field, isRecord, sameJson } from '../../base/json';
import { finalizersOf, type KubeObject } from '../../base/object';
import { usersAnnotations } from '../../reporting/own-annotations';

const MAX_OWN_STATUSES = 32;

/** What a handler was shown, in a few bytes. */
export interface Fingerprint {
  version: number;
  generation: number | undefined;
  metadata: string | undefined;
  status: string;
  /** Everything else, such as `spec`. Undefined if there is nothing else, as in a copy of the metadata alone. */
  content: string | undefined;
}

/** `more` is any change beyond the status. */
export type News = 'none' | 'status' | 'more';

/** `ours` are the registry's own keys, whose coming and going is no news. */
export function fingerprintOf(object: KubeObject, ours: ReadonlySet<string>): Fingerprint {
  const { labels, deletionTimestamp, generation } = object.metadata ?? {};
  const metadata = [
    labels,
    usersAnnotations(object, ours),
    finalizersOf(object).filter((key) => !ours.has(key)),
    field(object.metadata, 'ownerReferences'),
    Boolean(deletionTimestamp),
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
    version: versionOf(object),
    generation,
    metadata: digest(metadata),
    status: statusDigest(object),
    content: isBare ? undefined : (digest(content) ?? String(generation)),
  };
}

/** Whether the copy is known to be no newer than the one that was seen. Informers lag behind our own reads. */
export function isNoNewer(object: KubeObject, seen: Fingerprint): boolean {
  return versionOf(object) <= seen.version;
}

/** What someone else has changed between two copies. */
export function newsBetween(
  seen: Fingerprint,
  now: Fingerprint,
  ownStatuses: ReadonlyMap<string, string>,
): News {
  if (seen.metadata !== now.metadata) return 'more';
  // A copy of the metadata alone shows by its generation whether more than the status may have changed.
  const sameGeneration = now.generation !== undefined && now.generation === seen.generation;
  if (seen.content !== now.content) return now.content === undefined && sameGeneration ? 'status' : 'more';
  let status: string | undefined = now.status;
  for (let steps = 0; status !== undefined && steps <= ownStatuses.size; steps++) {
    if (status === seen.status) return 'none';
    status = ownStatuses.get(status);
  }
  return 'status';
}

/** Notes a write of these status fields as our own, unless its reply carries someone else's change too. */
export function noteOwnStatus(
  ownStatuses: Map<string, string>,
  before: KubeObject,
  after: KubeObject,
  fields: readonly string[],
): void {
  const others = (object: KubeObject): unknown => {
    const status = field(object, 'status');
    return Object.fromEntries(
      Object.entries(isRecord(status) ? status : {}).filter(([name]) => !fields.includes(name)),
    );
  };
  const [from, to] = [statusDigest(before), statusDigest(after)];
  if (from === to || !sameJson(others(before), others(after))) return;
  ownStatuses.delete(to);
  ownStatuses.set(to, from);
  const [oldest = ''] = ownStatuses.keys();
  if (ownStatuses.size > MAX_OWN_STATUSES) ownStatuses.delete(oldest);
}

function statusDigest(object: KubeObject): string {
  return digest(field(object, 'status') ?? {}) ?? '';
}

/** NaN, which compares with nothing, where the server's versions are not numbers. */
export function versionOf({ metadata }: KubeObject): number {
  const version = Number(metadata?.resourceVersion || NaN);
  return Number.isSafeInteger(version) ? version : NaN;
}

/** Undefined for a value that is nested too deeply to be written out. */
function digest(value: unknown): string | undefined {
  try {
    return builtin('crypto')
      .createHash('sha256')
      .update(JSON.stringify(value))
      .digest()
      .toString('base64', 0, 12);
  } catch {
    return undefined;
  }
}
