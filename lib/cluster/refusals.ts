import { type ErrorCode, Fault } from '../base/fault';
import { field, isRecord } from '../base/json';
import { describeRef, groupOf } from '../base/object';
import { cut } from '../base/text';
import { badReply, isSuccess, type Status, statusOf } from './replies';
import type { ApiRequest, Reply } from './transport';

// Anchored, because the rest of a message quotes the object.
const GATE =
  /^(admission webhook "[\w.-]+") denied |^\S+ (?:"[^"]*" )?is forbidden: (ValidatingAdmissionPolicy '[\w.-]+') /;
const BROKEN_WEBHOOK = /^Internal error occurred: failed calling (webhook "[\w.-]+")/;

/** `patch Bucket shop/photos`, for messages. */
export function actionOf({ verb, kind, namespace, name, subresource }: ApiRequest): string {
  if (name === undefined) return `${verb} ${kind.plural}${namespace ? ` in namespace ${namespace}` : ''}`;
  return `${verb} ${subresource ? 'the status of ' : ''}${describeRef({ kind: kind.kind, namespace, name })}`;
}

/**
 * Whether the server said that this very object does not exist. It also answers 404 for an API that it
 * does not serve, for a missing namespace and for a webhook that says so, and the object may well be there.
 */
export function saysMissing(request: ApiRequest, reply: Reply): boolean {
  const { name, kind } = request;
  if (reply.status !== 404 || name === undefined) return false;
  const status = statusOf(reply);
  if (status?.details?.name !== name || gateOf(status)) return false;
  // Kubernetes puts the plural here; some aggregated servers put the kind.
  const named = status.details.kind?.toLowerCase();
  return named === kind.plural.toLowerCase() || named === kind.kind.toLowerCase();
}

/** Whether admission denied the request. A webhook picks its own status, so the status means nothing then. */
export function isDenial(reply: Reply): boolean {
  return gateOf(statusOf(reply)) !== undefined;
}

function gateOf(status: Status | undefined): string | undefined {
  const [, webhook, policy] = GATE.exec(headOf(status)) ?? [];
  return webhook ?? policy;
}

function headOf(status: Status | undefined): string {
  return status?.message?.slice(0, 1024) ?? '';
}

/** Throws if a success is about something else. Its uid would pass for a namesake's, and the object for gone. */
export function checkSubject(request: ApiRequest, reply: Reply): void {
  const { body } = reply;
  if (!isSuccess(reply) || request.name === undefined) return;
  if (body === undefined) throw badReply(actionOf(request), 'is not JSON');
  const metadata = field(body, 'metadata');
  // A deletion may be answered with a Status. Any other body without metadata fails its schema.
  if (request.verb === 'delete' || !isRecord(metadata)) return;
  const kind = field(body, 'kind') ?? request.kind.kind;
  const same =
    metadata.name === request.name &&
    (metadata.namespace ?? '') === (request.namespace ?? '') &&
    (kind === request.kind.kind || (request.metadataOnly === true && kind === 'PartialObjectMetadata')) &&
    metadata.uid === (testedUid(request) ?? metadata.uid);
  if (!same) throw badReply(actionOf(request), 'is about another object');
}

function testedUid({ body }: ApiRequest): unknown {
  const first: unknown = Array.isArray(body) ? body[0] : undefined;
  return field(first, 'path') === '/metadata/uid' ? field(first, 'value') : undefined;
}

function isAboutNamespace(request: ApiRequest, details: Status['details']): boolean {
  return details?.kind === 'namespaces' && request.kind.namespaced;
}

/**
 * The fault for a reply that is not a success. The server's own message is never passed on: it quotes
 * the values that it refused, and an admission webhook may put anything there.
 */
export function refusal(request: ApiRequest, reply: Reply): Fault {
  const [code, why] = explainForObject(request, reply) ?? explain(reply);
  return new Fault(code, `Could not ${actionOf(request)}: ${why}`, { cause: { status: reply.status } });
}

/** The fault for a failed request that concerns no object, such as discovery. */
export function refusalOf(action: string, reply: Reply): Fault {
  const [code, why] = explain(reply);
  return new Fault(code, `Could not ${action}: ${why}`, { cause: { status: reply.status } });
}

function explainForObject(request: ApiRequest, reply: Reply): [ErrorCode, string] | undefined {
  const { verb, kind, namespace, subresource } = request;
  const status = statusOf(reply);
  const causes = status?.details?.causes ?? [];
  const gate = gateOf(status);
  if (gate) return ['REJECTED', `${gate} denied it (${reply.status}). Allow this change there.`];

  if (reply.status === 403 && !loginHint(status)) {
    if (causes.some((cause) => cause.reason === 'NamespaceTerminating')) {
      return ['REJECTED', 'its namespace is terminating (403).'];
    }
    const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
    const group = groupOf(kind.apiVersion);
    return [
      'FORBIDDEN',
      `forbidden (403). Grant the verb "${verb}" on "${resource}" in API group "${group}".`,
    ];
  }
  if (reply.status === 404 && isAboutNamespace(request, status?.details)) {
    return [
      'NAMESPACE_MISSING',
      `its namespace does not exist (404). If it was removed by force, the object is stranded: create ` +
        `namespace ${namespace ?? ''} again, and cleanup can finish.`,
    ];
  }
  if (reply.status === 404) {
    return [
      'UNKNOWN_KIND',
      `the server does not serve ${kind.apiVersion} ${kind.kind} (404). Check its CRD.`,
    ];
  }
  if (reply.status === 422 && status) {
    // A failed JSON patch test has no causes. A key added after the deletion is a race of the same sort.
    const deletedMeanwhile = causes.some(
      (cause) => cause.reason === 'FieldValueForbidden' && cause.field === 'metadata.finalizers',
    );
    if (deletedMeanwhile || (verb === 'patch' && causes.length === 0)) {
      return ['CONFLICT', 'it changed since it was read (422). Try again.'];
    }
    const fields = causes.slice(0, 5).map(describeCause);
    return [
      'REJECTED',
      `the server found it invalid (422, ${cut(fields.join(', '))}). Correct those fields.`,
    ];
  }
  return undefined;
}

// Deeper parts of a path may be the keys of a user's map.
function describeCause({
  field: path = '',
  reason = '',
}: {
  field?: string | undefined;
  reason?: string | undefined;
}): string {
  const where = /^(metadata|spec|status)(\.\w+)?/.exec(path)?.[0] ?? 'the object';
  return `${where}: ${/^FieldValue[A-Za-z]+$/.test(reason) ? reason : 'denied'}`;
}

/** The fix for a 403 that no grant on the resource would cure. */
function loginHint(status: Status | undefined): string | undefined {
  const message = headOf(status);
  if (message.includes('" cannot impersonate resource "')) {
    return 'Grant the verb "impersonate" to the kubeconfig\'s user, or remove its `as`.';
  }
  if (!message.includes('User "system:anonymous" cannot ')) return undefined;
  return "The request carried no credentials: check the kubeconfig's user.";
}

function explain(reply: Reply): [ErrorCode, string] {
  const { status } = reply;
  if (status === 401)
    return ['UNAUTHORIZED', "the server refused the login (401). Renew the kubeconfig's credentials."];
  if (status === 403) {
    return [
      'FORBIDDEN',
      `forbidden (403). ${loginHint(statusOf(reply)) ?? 'Grant the verb "get" on that URL.'}`,
    ];
  }
  if (status === 409) return ['CONFLICT', 'it changed since it was read (409). Try again.'];
  if (status === 410) return ['EXPIRED', 'the list changed too much while it was read (410). Try again.'];
  if (status === 429) return ['THROTTLED', 'the server is throttling requests (429). Try again later.'];
  if (status >= 500) {
    const suspect =
      BROKEN_WEBHOOK.exec(headOf(statusOf(reply)))?.[1] ?? 'the API server, its webhooks and APIServices';
    return ['SERVER_ERROR', `the server failed (${status}). Check ${suspect}.`];
  }
  if (status >= 400) return ['REJECTED', `the server refused it (${status}). Its audit log says why.`];
  return [
    'BAD_REPLY',
    `the reply had status ${status}. Check that the kubeconfig's server is an API server.`,
  ];
}
