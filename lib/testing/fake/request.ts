import { field, isRecord } from '../../base/json';
import type { ObjectMeta } from '../../base/object';
import { quote } from '../../base/text';
import type { ApiRequest } from '../../cluster/transport';
import { invalid, Refused, unsupported } from './refused';

/** A request from `cluster.client`, or one that came over HTTP. A `delete` with no name is of a collection. */
export interface ServerRequest extends ApiRequest {
  /** Set only over HTTP, where any program may be the client, and nothing about a request can be assumed. */
  http?: {
    contentType: string;
    /** Called when a watch has been accepted, before its first event. */
    onWatching(): void;
  };
}

const SELECT = ['labelSelector', 'fieldSelector'];
const WRITE = ['dryRun', 'fieldManager', 'fieldValidation'];
const DELETE = ['dryRun', 'gracePeriodSeconds', 'propagationPolicy', 'orphanDependents'];
const FOLLOW = [...SELECT, 'resourceVersion', 'watch', 'allowWatchBookmarks', 'timeoutSeconds'];
const PARAMETERS: Record<ApiRequest['verb'], string[]> = {
  get: ['resourceVersion'],
  list: [...FOLLOW, 'limit', 'continue', 'resourceVersionMatch'],
  watch: FOLLOW,
  create: WRITE,
  update: WRITE,
  patch: WRITE,
  delete: DELETE,
};
const WITHOUT_EFFECT = ['pretty', 'timeout'];
const NUMBERS = ['limit', 'timeoutSeconds', 'resourceVersion', 'gracePeriodSeconds'];

/** Refuses each parameter that the fake would otherwise ignore. */
export function checkQuery({ verb, name, query = {} }: ServerRequest): void {
  const known = [...PARAMETERS[verb], ...WITHOUT_EFFECT, ...(verb === 'delete' && !name ? SELECT : [])];
  for (const [parameter, value] of Object.entries(query)) {
    if (!value) continue;
    if (!known.includes(parameter))
      throw unsupported(`the parameter ${quote(parameter)} in a ${verb}`, 'Leave it out');
    if (NUMBERS.includes(parameter) && !/^\d+$/.test(value))
      throw new Refused(400, `${parameter} must be a whole number`);
  }
  if (query.fieldValidation && !['Ignore', 'Warn'].includes(query.fieldValidation))
    throw unsupported(`fieldValidation=${quote(query.fieldValidation)}: it has no schemas`, 'Leave it out');
}

/** `value` is a query's text, or the list in a delete's body. */
export function isDryRun(value: unknown): boolean {
  const stages = [value ?? []].flat();
  if (stages.some((stage) => stage !== 'All'))
    throw invalid('dryRun', "it must be 'All'", 'FieldValueNotSupported');
  return stages.length > 0;
}

export function deleteOptionsOf({ body, query }: ServerRequest): {
  preconditions: ObjectMeta;
  dryRun: boolean;
} {
  // As on the server, a body hides the options in the query, even `dryRun`.
  const options = body ?? query ?? {};
  const preconditions = field(options, 'preconditions') ?? {};
  if (!isRecord(options) || !isRecord(preconditions))
    throw new Refused(400, 'the body must be DeleteOptions, in JSON');
  const orphans = options.orphanDependents === true || options.orphanDependents === 'true';
  const policy = orphans ? 'Orphan' : (options.propagationPolicy ?? 'Background');
  if (policy !== 'Background')
    throw unsupported(`the propagationPolicy ${quote(policy)}: it has no garbage collector`, 'Leave it out');
  return { preconditions, dryRun: isDryRun(options.dryRun) };
}
