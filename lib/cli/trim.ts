// A scan may keep tens of thousands of objects, each with up to 256 KiB of annotations that no command reads.
import { isRecord } from '../base/json';
import type { KubeObject, ObjectMeta } from '../base/object';
import { cut } from '../base/text';
import { PENDING_PREFIX } from '../reporting/annotations';
import { CATCH_UP_PREFIX } from '../reporting/catch-up';
import { holdersAnnotation } from '../reporting/holds';
import { listAt, valueAt } from './fields';
import { isPause } from './pauses';

export const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
const PREFIXES = [PENDING_PREFIX, CATCH_UP_PREFIX, holdersAnnotation(''), PROVISIONED_BY];
const MAX_REASON_LENGTH = 4096;
/** The fields that the author of an object writes. */
const BODY = ['f:spec', 'f:data', 'f:rules', 'f:subjects'];
const LAST_APPLIED = 'f:kubectl.kubernetes.io/last-applied-configuration';
export const AUTHORED = [...BODY.map((part) => [part]), ['f:metadata', 'f:annotations', LAST_APPLIED]];
/** Stands for the fields of a spec or a status: only who wrote them matters. */
const SOME_FIELDS = Object.freeze({});

/** The metadata, with only the annotations and managed fields that concern keys and their controllers. */
export function trim(object: KubeObject): KubeObject {
  const { annotations, ...rest } = object.metadata ?? {};
  const managedFields = listAt(rest, 'managedFields').map((entry) => {
    const fields = valueAt(entry, 'fieldsV1', 'f:metadata');
    const kept = {
      'f:finalizers': valueAt(fields, 'f:finalizers'),
      'f:annotations': Object.fromEntries(aboutKeys(valueAt(fields, 'f:annotations'), 'f:')),
    };
    const owns = (path: string[]): object | undefined =>
      valueAt(entry, 'fieldsV1', ...path) ? SOME_FIELDS : undefined;
    return {
      manager: valueAt(entry, 'manager'),
      time: valueAt(entry, 'time'),
      fieldsV1: {
        'f:metadata': kept,
        'f:spec': AUTHORED.map(owns).find(Boolean),
        'f:status': owns(['f:status']),
      },
    };
  });
  const metadata: ObjectMeta & { managedFields: unknown } = { ...rest, managedFields };
  // A patch must know whether the map exists, so an emptied one stays.
  if (annotations) metadata.annotations = Object.fromEntries(aboutKeys(annotations).map(shorten));
  return { metadata };
}

function aboutKeys(map: unknown, lead = ''): [string, unknown][] {
  const entries = Object.entries(isRecord(map) ? map : {});
  return entries.filter(
    ([name, value]) => PREFIXES.some((prefix) => name.startsWith(lead + prefix)) || isPause(name, value),
  );
}

function shorten([name, value]: [string, unknown]): [string, string] {
  const text = String(value);
  if (
    name.startsWith(holdersAnnotation('')) ||
    name.startsWith(CATCH_UP_PREFIX) ||
    text.length <= MAX_REASON_LENGTH
  )
    return [name, text];
  // A slice would keep the whole string in memory.
  return [name, Buffer.from(cut(text, MAX_REASON_LENGTH)).toString()];
}
