// From a method and a URL to a request about objects, or to a discovery document.
import { quote } from '../../../base/text';
import type { ApiRequest } from '../../../cluster/transport';
import { Refused, unsupported } from '../refused';
import { type Catalog, notServed } from './catalog';

type Verb = ApiRequest['verb'];
export type Target = Pick<ApiRequest, 'verb' | 'kind' | 'namespace' | 'name' | 'subresource' | 'query'>;

const ON_STATUS: Record<string, Verb> = { GET: 'get', PUT: 'update', PATCH: 'patch' };
const ON_OBJECT: Record<string, Verb> = { ...ON_STATUS, DELETE: 'delete' };
const ACROSS_NAMESPACES: Record<string, Verb> = { GET: 'list' };
const ON_COLLECTION: Record<string, Verb> = { GET: 'list', POST: 'create', DELETE: 'delete' };

export function route(catalog: Catalog, method: string, url: string): Target | { document: object } {
  const { pathname, searchParams } = new URL(`http://fake${url}`);
  const segments = segmentsOf(pathname);
  if (segments[0] !== 'api' && segments[0] !== 'apis') throw unsupported(`the path ${quote(pathname)}`);
  const versionEnd = segments[0] === 'api' ? 2 : 3;
  if (segments.length <= versionEnd) {
    const document = method === 'GET' ? catalog.describe(segments) : undefined;
    if (!document) throw notServed(pathname);
    return { document };
  }

  const apiVersion = segments.slice(1, versionEnd).join('/');
  const rest = segments.slice(versionEnd);
  // These two are a Namespace's own subresources, and not kinds in it.
  const isInNamespace = rest[0] === 'namespaces' && !['status', 'finalize', undefined].includes(rest[2]);
  const namespace = isInNamespace ? rest[1] : undefined;
  const [plural = '', name, ...below] = rest.slice(isInNamespace ? 2 : 0);
  const kind = catalog.find(apiVersion, plural);
  if (kind.namespaced ? name && !namespace : namespace)
    throw new Refused(404, `${kind.kind} is ${kind.namespaced ? '' : 'not '}namespaced`);
  const subresource = below.join('/');
  if (subresource && subresource !== 'status') throw unsupported(`the subresource ${quote(subresource)}`);
  if (subresource && !kind.hasStatus) throw new Refused(404, `${kind.kind} has no status subresource`);

  const ofCollection = kind.namespaced && !namespace ? ACROSS_NAMESPACES : ON_COLLECTION;
  const verb = (subresource ? ON_STATUS : name ? ON_OBJECT : ofCollection)[method];
  const isAllNamespaces = apiVersion === 'v1' && plural === 'namespaces' && !name;
  if (!verb || (verb === 'delete' && isAllNamespaces))
    throw new Refused(405, `${method} is not allowed at ${quote(pathname)}`);
  const query = Object.fromEntries([...searchParams].filter(([, value]) => value !== ''));
  const watches = verb === 'list' && !/^(false|0)$/i.test(query.watch ?? 'false');
  return {
    verb: watches ? 'watch' : verb,
    kind,
    namespace,
    name,
    subresource: subresource ? 'status' : undefined,
    query,
  };
}

function segmentsOf(pathname: string): string[] {
  let segments: string[];
  try {
    // client-node ends the paths of discovery with a slash.
    segments = decodeURIComponent(pathname).replace(/\/$/, '').split('/').slice(1);
  } catch {
    throw new Refused(400, 'the path is not valid in a URL');
  }
  if (segments.includes('')) throw new Refused(400, `the path ${quote(pathname)} has an empty segment`);
  return segments;
}
