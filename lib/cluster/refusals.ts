import { type ErrorCode, Fault } from '../base/fault';
import { describeRef, groupOf } from '../base/object';
import { cut } from '../base/text';
import { type Status, statusOf } from './replies';
import type { ApiRequest, Reply } from './transport';

/** `patch Bucket shop/photos`, for messages. */
export function actionOf({ verb, kind, namespace, name, subresource }: ApiRequest): string {
  if (name === undefined) return `${verb} ${kind.plural}${namespace ? ` in namespace ${namespace}` : ''}`;
  return `${verb} ${subresource ? 'the status of ' : ''}${describeRef({ kind: kind.kind, namespace, name })}`;
}

/**
 * Whether the server said that this very object does not exist. It also answers 404 for an API that it
 * does not serve and for a missing namespace, and in both cases the object may well be there.
 */
export function saysMissing(request: ApiRequest, reply: Reply): boolean {
  if (reply.status !== 404) return false;
  const details = statusOf(reply)?.details;
  return details?.name === request.name && !isAboutNamespace(request, details);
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
  const message = status?.message?.slice(0, 1024) ?? '';
  const gate =
    /(admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+')(?= denied| with binding)/.exec(
      message,
    );
  if (gate) return ['REJECTED', `${gate[0]} denied it (${reply.status}). Allow this change there.`];

  if (reply.status === 403) {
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
  if (reply.status === 422) {
    // A failed JSON patch test has no causes. A key added after the deletion is a race of the same sort.
    const deletedMeanwhile = causes.some(
      (cause) => cause.reason === 'FieldValueForbidden' && cause.field === 'metadata.finalizers',
    );
    if (deletedMeanwhile || (verb === 'patch' && causes.length === 0)) {
      return ['CONFLICT', 'it changed since it was read (422). Try again.'];
    }
    const fields = causes
      .slice(0, 5)
      .map((cause) => `${cause.field ?? 'the object'}: ${cause.reason ?? 'denied'}`);
    return [
      'REJECTED',
      `the server found it invalid (422, ${cut(fields.join(', '))}). Correct those fields.`,
    ];
  }
  return undefined;
}

function explain({ status }: Reply): [ErrorCode, string] {
  if (status === 401)
    return ['UNAUTHORIZED', "the server refused the login (401). Renew the kubeconfig's credentials."];
  if (status === 403) return ['FORBIDDEN', 'forbidden (403). Grant the verb "get" on that URL.'];
  if (status === 409) return ['CONFLICT', 'it changed since it was read (409). Try again.'];
  if (status === 410) return ['EXPIRED', 'the list changed too much while it was read (410). Try again.'];
  if (status === 429) return ['THROTTLED', 'the server is throttling requests (429). Try again later.'];
  if (status >= 500) {
    return [
      'SERVER_ERROR',
      `the server failed (${status}). Check the API server, its webhooks and APIServices.`,
    ];
  }
  if (status >= 400) return ['REJECTED', `the server refused it (${status}). Its audit log says why.`];
  return [
    'BAD_REPLY',
    `the reply had status ${status}. Check that the kubeconfig's server is an API server.`,
  ];
}
