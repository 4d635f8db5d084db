import { field, isRecord } from '../base/json';
import type { KubeObject } from '../base/object';
import { actionOf } from './refusals';
import { badReply } from './replies';
import type { ApiRequest, Reply } from './transport';

export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: KubeObject; resourceVersion: string }
  | { type: 'ERROR'; reply: Reply };

/** Checks one line of a watch. By hand, because a schema would copy every object that passes. */
export function watchEventOf(request: ApiRequest, line: unknown): WatchEvent {
  const type = field(line, 'type');
  const object = field(line, 'object');
  if (type === 'ERROR') return { type, reply: replyOfErrorEvent(object) };
  const metadata = field(object, 'metadata');
  if (isRecord(metadata) && isText(metadata.resourceVersion)) {
    const kind = field(object, 'kind') ?? request.kind.kind;
    const isOurs = kind === request.kind.kind || (request.metadataOnly && kind === 'PartialObjectMetadata');
    const isChange = type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED';
    if (type === 'BOOKMARK' || (isChange && isOurs && isText(metadata.name) && isText(metadata.uid))) {
      return { type, object: object as KubeObject, resourceVersion: metadata.resourceVersion };
    }
  }
  throw badReply(actionOf(request), `has a line that is not an event about a ${request.kind.kind}`);
}

/** An ERROR event holds the Status that would have been the reply, had the stream not begun. */
export function replyOfErrorEvent(status: unknown): Reply {
  const code = field(status, 'code');
  const seconds = field(field(status, 'details'), 'retryAfterSeconds');
  return {
    status: typeof code === 'number' && code >= 400 ? code : 500,
    body: status,
    retryAfterMs: typeof seconds === 'number' && seconds > 0 ? seconds * 1000 : undefined,
  };
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
