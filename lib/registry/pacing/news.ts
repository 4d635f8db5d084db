// News is a change that someone else made. It is told from content, so our own writes need no bookkeeping,
// but for those of a status.
import { builtin } from '../../base/builtin';
import { field, isRecord, sameJson } from '../../base/json';
import { finalizersOf, type KubeObject } from '../../base/object';

const OUR_ANNOTATIONS = /^(pending\.|catch-up\.|needs\.|holders\.)[^/]+\//;
const MAX_OWN_STATUSES = 32;

/** What a handler was shown, in a few bytes. */
export interface Fingerprint {
  version: number;
  status: string;
  rest: string;
}

/** `ours` are the registry's own keys, whose coming and going is no news. */
export function fingerprintOf(object: KubeObject, ours: ReadonlySet<string>): Fingerprint {
  const { labels, annotations = {}, deletionTimestamp, generation } = object.metadata ?? {};
  const metadata = [
    labels,
    Object.entries(annotations).filter(([name]) => !OUR_ANNOTATIONS.test(name)),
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
  return {
    version: versionOf(object),
    status: statusDigest(object),
    rest: `${digest(metadata) ?? ''} ${digest(content) ?? String(generation)}`,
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
): 'none' | 'status' | 'more' {
  if (seen.rest !== now.rest) return 'more';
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
function versionOf({ metadata }: KubeObject): number {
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
