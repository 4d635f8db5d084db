// The checks that the server makes of a write. `cluster.create` and `cluster.update` skip them, so that a
// test can stage any object.
import { shapeProblem } from '../../base/identity';
import { field, isRecord, type JsonObject, sameJson } from '../../base/json';
import { keyProblem } from '../../base/key';
import { finalizersOf } from '../../base/object';
import { quote } from '../../base/text';
import { hasLooseNames, isBuiltIn, needsKeyDomain } from './built-in';
import { invalid, Refused } from './refused';
import type { ServerRequest } from './request';
import { decoded, type Stored } from './storage';

const MAX_ANNOTATION_BYTES = 256 * 1024;
/** The only keys without a domain that a built-in kind takes. */
const STANDARD_KEYS = ['kubernetes', 'orphan', 'foregroundDeletion'];

/** What a write asks for, as an object of the kind, namespace and name in its URL. Its name may still be missing. */
export function objectFor({ verb, kind, namespace, name }: ServerRequest, given: unknown): Stored {
  // A patch is well-formed even if its result is not.
  const malformed = verb === 'patch' ? 422 : 400;
  const problem = isRecord(given) ? shapeProblem(given) : 'the body must be an object, in JSON';
  if (problem) throw new Refused(malformed, problem);
  const object = given as Partial<Stored>;
  for (const part of ['apiVersion', 'kind'] as const) {
    const value = object[part] ?? (isBuiltIn(kind) ? kind[part] : undefined);
    if (value !== kind[part]) throw new Refused(malformed, `the ${part} must be ${kind[part]}`);
  }
  const metadata = { ...object.metadata };
  if (namespace && (metadata.namespace || namespace) !== namespace)
    throw new Refused(400, 'the namespace of the object does not match the namespace of the request');
  if (verb !== 'create' && metadata.name !== name)
    throw new Refused(400, 'the name of the object does not match the name of the request');
  const { apiVersion } = kind;
  return { ...object, apiVersion, kind: kind.kind, metadata: { ...metadata, namespace } } as Stored;
}

export function checkName(object: Stored): void {
  const name: unknown = object.metadata.name;
  if (typeof name !== 'string' || name === '')
    throw invalid('metadata.name', 'name or generateName is required', 'FieldValueRequired');
  if (hasLooseNames(object)) {
    if (/^\.\.?$|[/%]/.test(name)) throw invalid('metadata.name', 'it must be one segment of a path');
  } else if (keyProblem(`${name}/key`)) {
    // A name follows the same rule as a key's domain.
    throw invalid('metadata.name', 'it must be a lower-case DNS name of at most 253 characters');
  }
}

/** Checks only what a write changes, since the test may have staged the rest. */
export function checkMetadata(wanted: Stored, old?: Stored): void {
  const changed = (part: string): unknown => {
    const value = field(wanted.metadata, part);
    return sameJson(value, field(old?.metadata, part)) ? undefined : value;
  };
  for (const part of ['labels', 'annotations'] as const) {
    const map = changed(part) ?? {};
    if (!isRecord(map)) throw invalid(`metadata.${part}`, 'it must be a map');
    checkEntries(part, map, old?.metadata[part]);
  }
  const texts = Object.entries(changed('annotations') ?? {}).flat();
  if (Buffer.byteLength(texts.join('')) > MAX_ANNOTATION_BYTES)
    throw invalid('metadata.annotations', 'they may have at most 256 KiB', 'FieldValueTooLong');
  const allowed = [...STANDARD_KEYS, ...(old ? finalizersOf(old) : [])];
  const bare = finalizersOf(wanted).find((key) => !key.includes('/') && !allowed.includes(key));
  if (bare !== undefined && needsKeyDomain(wanted))
    throw invalid('metadata.finalizers', `${quote(bare)} needs a domain, as in example.com/name`);
  const owners = changed('ownerReferences') ?? [];
  const isWhole = (owner: unknown): boolean =>
    ['apiVersion', 'kind', 'name', 'uid'].every((part) => field(owner, part));
  if (!Array.isArray(owners) || !owners.every(isWhole))
    throw invalid('metadata.ownerReferences', 'each needs an apiVersion, a kind, a name and a uid');
  if (old && !old.metadata.deletionTimestamp && changed('deletionTimestamp'))
    throw invalid('metadata.deletionTimestamp', 'only a delete can set it');
}

export function checkImmutable(wanted: Stored, old: Stored): void {
  if (!isBuiltIn(old) || field(old, 'immutable') !== true) return;
  const next = decoded(wanted);
  const part = ['immutable', 'data', 'binaryData'].find(
    (name) => !sameJson(field(old, name) ?? {}, field(next, name) ?? {}),
  );
  if (part) throw invalid(part, 'it cannot change when `immutable` is set', 'FieldValueForbidden');
}

function checkEntries(part: 'labels' | 'annotations', map: JsonObject, old: unknown): void {
  for (const [key, value] of Object.entries(map)) {
    if (value === field(old, key)) continue;
    const problem =
      keyProblem(part === 'labels' ? key : key.toLowerCase()) ??
      (typeof value !== 'string' ? 'its value must be a string' : undefined) ??
      (part === 'labels' ? labelValueProblem(value as string) : undefined);
    if (problem) throw invalid(`metadata.${part}`, `${quote(key)}: ${problem}`);
  }
}

/** A label's value is empty, or follows the same rule as a key's name. */
export function labelValueProblem(value: string): string | undefined {
  if (value === '' || !keyProblem(`domain/${value}`)) return undefined;
  return "its value must be at most 63 letters, digits, '-', '_' and '.', and start and end with a letter or digit";
}
