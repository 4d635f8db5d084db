// A scan may keep tens of thousands of objects, each with up to 256 KiB of annotations that no command reads.
import { isRecord } from '../base/json';
import type { KubeObject, ObjectMeta } from '../base/object';
import { cut } from '../base/text';
import { CATCH_UP_PREFIX } from '../reporting/catch-up';
import { holdersAnnotation } from '../reporting/holds';
import { listAt, valueAt } from './fields';

export const PENDING_PREFIX = 'pending.';
const PREFIXES = [PENDING_PREFIX, CATCH_UP_PREFIX, holdersAnnotation('')];
const MAX_REASON_LENGTH = 4096;

/** The metadata, with only the annotations and managed fields that concern keys. */
export function trim(object: KubeObject): KubeObject {
  const { annotations, ...rest } = object.metadata ?? {};
  const managedFields = listAt(rest, 'managedFields').map((entry) => {
    const fields = valueAt(entry, 'fieldsV1', 'f:metadata');
    const kept = {
      'f:finalizers': valueAt(fields, 'f:finalizers'),
      'f:annotations': Object.fromEntries(aboutKeys(valueAt(fields, 'f:annotations'), 'f:')),
    };
    return {
      manager: valueAt(entry, 'manager'),
      time: valueAt(entry, 'time'),
      fieldsV1: { 'f:metadata': kept },
    };
  });
  const metadata: ObjectMeta & { managedFields: unknown } = { ...rest, managedFields };
  // A patch must know whether the map exists, so an emptied one stays.
  if (annotations) metadata.annotations = Object.fromEntries(aboutKeys(annotations).map(shorten));
  return { metadata };
}

function aboutKeys(map: unknown, lead = ''): [string, unknown][] {
  const entries = Object.entries(isRecord(map) ? map : {});
  return entries.filter(([name]) => PREFIXES.some((prefix) => name.startsWith(lead + prefix)));
}

function shorten([name, value]: [string, unknown]): [string, string] {
  const text = String(value);
  if (!name.startsWith(PENDING_PREFIX) || text.length <= MAX_REASON_LENGTH) return [name, text];
  // A slice would keep the whole string in memory.
  return [name, Buffer.from(cut(text, MAX_REASON_LENGTH)).toString()];
}
