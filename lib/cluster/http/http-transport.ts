import type { Resource } from '../../base/object';
import { sleep } from '../../base/time';
import { Discovery, groupVersionPath } from '../discovery';
import type { HttpRequest } from './exchange';
import type { HttpClient } from './http-client';
import { goJson } from '../json-text';
import { checkSubject, saysMissing } from '../refusals';
import { withRetries } from '../retry';
import type { ApiRequest, Reply, RestMapping, Transport } from '../transport';

const JSON_TYPE = 'application/json';
const METHODS = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  create: 'POST',
  patch: 'PATCH',
  update: 'PUT',
  delete: 'DELETE',
};

/** A real cluster: turns requests about objects into URLs. */
export class HttpTransport implements Transport {
  // Urgent, because other requests wait for it. There is at most one request for each API group.
  private readonly discovery = new Discovery((path, signal) =>
    this.get({ path, accept: JSON_TYPE, signal, urgent: true }),
  );
  readonly pause = sleep;

  constructor(private readonly http: HttpClient) {}

  serve(resource: Resource, signal?: AbortSignal, namespaced?: boolean): Promise<RestMapping> {
    return this.discovery.serve(resource, signal, namespaced);
  }

  async send(request: ApiRequest): Promise<Reply> {
    const { verb, body, bodyText, keepText, maxReplyBytes, stream, signal, report, urgent } = request;
    const reply = await this.http.send({
      method: METHODS[verb],
      path: pathOf(request),
      accept: acceptOf(request),
      contentType: verb === 'patch' ? 'application/json-patch+json' : JSON_TYPE,
      body: bodyText ?? (body === undefined ? undefined : goJson(body)),
      keepText,
      maxReplyBytes,
      stream,
      signal,
      report,
      urgent,
      about: request,
    });
    // The CRD may have been removed, or installed again with another plural, scope or subresource.
    if (reply.status === 404 && (request.subresource || !saysMissing(request, reply))) {
      this.discovery.forget(request.kind.apiVersion);
    }
    checkSubject(request, reply);
    return reply;
  }

  /** Reads a path that is no object, such as `/apis`, with retries. */
  getPath(path: string, accept = JSON_TYPE, signal?: AbortSignal): Promise<Reply> {
    return this.get({ path, accept, signal });
  }

  close(): void {
    this.http.close();
  }

  private get(request: Omit<HttpRequest, 'method'>): Promise<Reply> {
    return withRetries(() => this.http.send({ method: 'GET', ...request }), sleep, request);
  }
}

function pathOf({ kind, namespace, name, subresource, query = {} }: ApiRequest): string {
  let path = groupVersionPath(kind.apiVersion);
  if (namespace !== undefined) path += `/namespaces/${encodeURIComponent(namespace)}`;
  path += `/${encodeURIComponent(kind.plural)}`;
  if (name !== undefined) path += `/${encodeURIComponent(name)}`;
  if (subresource) path += `/${subresource}`;
  let separator = '?';
  for (const [parameter, value] of Object.entries(query)) {
    if (value === undefined) continue;
    path += `${separator}${parameter}=${encodeURIComponent(value)}`;
    separator = '&';
  }
  return path;
}

// Plain JSON comes second for the aggregated APIs that cannot send metadata alone.
function acceptOf({ verb, metadataOnly }: ApiRequest): string {
  if (!metadataOnly) return JSON_TYPE;
  return `${JSON_TYPE};as=PartialObjectMetadata${verb === 'list' ? 'List' : ''};g=meta.k8s.io;v=v1,${JSON_TYPE}`;
}
