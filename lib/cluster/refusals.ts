import { type Blocker, type ErrorCode, Fault, type FaultDetails } from '../base/fault';
import { field, isRecord } from '../base/json';
import { describeRef, groupOf } from '../base/object';
import {
  blockerOf,
  builtInDenialOf,
  describeBlocker,
  headOf,
  saysNamespaceTerminating,
  saysNoUid,
  saysTooLarge,
} from '../base/server-messages';
import { cut, publicText } from '../base/text';
import { type PatchOp, setsAllKeys } from './patches';
import { badReply, isSuccess, statusOf } from './replies';
import type { ApiRequest, Reply } from './transport';

const MAX_WORDS_LENGTH = 512;
const NEW_KEY = /found new finalizers \[\]string\{"([\w./-]+)"/;

/** The `problem` of a write to a terminating object that a mutating webhook or policy adds its own key to. */
export const ADMISSION_ADDS_KEY = 'it is terminating, and admission adds a new finalizer to the write (422)';

/** Why a request was refused. `words` are the server's, not yet redacted. */
interface Explanation {
  code: ErrorCode;
  problem: string;
  fix?: string | undefined;
  blocker?: Blocker | undefined;
  words?: string | undefined;
}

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
  if (reply.status === 409 && request.verb === 'update') return saysNoUid(statusOf(reply));
  if (reply.status !== 404 || name === undefined) return false;
  const status = statusOf(reply);
  if (status?.details?.name !== name || isDenial(reply)) return false;
  // Kubernetes puts the plural here; some aggregated servers put the kind.
  const named = status.details.kind?.toLowerCase();
  return named === kind.plural.toLowerCase() || named === kind.kind.toLowerCase();
}

/** Whether admission denied the request. A webhook picks its own status, so the status means nothing then. */
export function isDenial(reply: Reply): boolean {
  return blockerOf(statusOf(reply))?.blocker.denied === true;
}

/** Whether the object is more than the server stores. etcd's refusal comes as a 500, but no retry cures it. */
export function isTooLarge(reply: Reply): boolean {
  return reply.status === 413 || (reply.status >= 500 && saysTooLarge(statusOf(reply)));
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

function testedUid({ verb, body }: ApiRequest): unknown {
  if (verb === 'update') return field(field(body, 'metadata'), 'uid');
  const first: unknown = Array.isArray(body) ? body[0] : undefined;
  return field(first, 'path') === '/metadata/uid' ? field(first, 'value') : undefined;
}

/**
 * The fault for a reply that is not a success. Most of the server's messages quote the values that it
 * refused, so only those of admission and conversion are passed on, and none about a Secret.
 */
export function refusal(request: ApiRequest, reply: Reply): Fault {
  const { verb, kind } = request;
  const group = groupOf(kind.apiVersion);
  const explanation = explainForObject(request, reply) ?? explain(reply);
  if (group === '' && kind.kind === 'Secret') delete explanation.words;
  return faultFor(
    { action: actionOf(request), verb, resource: resourceOf(request), group },
    reply,
    explanation,
  );
}

/** The fault for a failed request that concerns no object, such as discovery. */
export function refusalOf(action: string, reply: Reply): Fault {
  return faultFor({ action }, reply, explain(reply));
}

/** The same refusal, with a sentence more. */
export function withHint({ code, message, cause, details }: Fault, hint: string): Fault {
  return new Fault(code, `${message} ${hint}`, { cause, details });
}

function faultFor(
  request: Pick<FaultDetails, 'action' | 'verb' | 'resource' | 'group'>,
  { status, retryAfterMs }: Reply,
  { code, problem, fix, blocker, words }: Explanation,
): Fault {
  const serverMessage = publicText(words ?? '', MAX_WORDS_LENGTH) || undefined;
  const said = serverMessage ? `: "${serverMessage}"` : '';
  return new Fault(code, `Could not ${request.action}: ${problem}${said}.${fix ? ` ${fix}` : ''}`, {
    cause: { status },
    retryAfterMs: code === 'THROTTLED' || code === 'SERVER_ERROR' ? retryAfterMs : undefined,
    details: { ...request, status, problem, fix, blocker, serverMessage },
  });
}

function resourceOf({ kind, subresource }: ApiRequest): string {
  return subresource ? `${kind.plural}/${subresource}` : kind.plural;
}

function explainForObject(request: ApiRequest, reply: Reply): Explanation | undefined {
  const { verb, kind, namespace = '' } = request;
  const status = statusOf(reply);
  const causes = status?.details?.causes ?? [];
  const blocked = blockerOf(status);
  if (blocked?.blocker.denied) {
    return {
      code: 'REJECTED',
      problem: `${describeBlocker(blocked.blocker)} denied it (${reply.status})`,
      fix: 'Allow this change there.',
      ...blocked,
    };
  }
  if (isTooLarge(reply)) {
    return {
      code: 'REJECTED',
      problem: `the object would be too large for the server to store (${reply.status})`,
      fix: 'Make it smaller: etcd takes 1.5 MiB by default.',
    };
  }
  if (reply.status === 403 && !loginHint(reply)) {
    if (saysNamespaceTerminating(status)) {
      return { code: 'REJECTED', problem: 'its namespace is terminating (403)' };
    }
    const words = builtInDenialOf(status);
    if (words) return { code: 'REJECTED', problem: 'admission denied it (403)', words };
    return {
      code: 'FORBIDDEN',
      problem: 'forbidden (403)',
      fix: `Grant the verb "${verb}" on "${resourceOf(request)}" in API group "${groupOf(kind.apiVersion)}".`,
    };
  }
  if (reply.status === 404 && status?.details?.kind === 'namespaces' && kind.namespaced) {
    return {
      code: 'NAMESPACE_MISSING',
      problem: 'its namespace does not exist (404)',
      fix: `If it was removed by force, the object is stranded: create namespace ${namespace} again, and cleanup can finish.`,
    };
  }
  if (reply.status === 404) {
    const problem = `the server does not serve ${kind.apiVersion} ${kind.kind} (404)`;
    return { code: 'UNKNOWN_KIND', problem, fix: 'Check its CRD.' };
  }
  if (reply.status === 422 && status) {
    const keyAdded = causes.some(
      (cause) => cause.reason === 'FieldValueForbidden' && cause.field === 'metadata.finalizers',
    );
    if (keyAdded && !addsKeys(request)) {
      return {
        code: 'REJECTED',
        problem: ADMISSION_ADDS_KEY,
        words: NEW_KEY.exec(headOf(status))?.[1],
        fix: 'Have that mutating webhook or policy leave terminating objects alone.',
      };
    }
    // A failed JSON patch test has no causes. A key that we add after the deletion is a race of the same sort.
    if (keyAdded || (verb === 'patch' && causes.length === 0)) return conflict(422);
    const fields = cut(causes.slice(0, 5).map(describeCause).join(', '));
    return {
      code: 'REJECTED',
      problem: `the server found it invalid (422, ${fields})`,
      fix: 'Correct those fields.',
    };
  }
  return undefined;
}

/** An update adds none: it is sent only for a terminating copy, and only if that is still the newest. */
function addsKeys({ body }: ApiRequest): boolean {
  return Array.isArray(body) && (body as PatchOp[]).some(setsAllKeys);
}

function conflict(status: number): Explanation {
  return { code: 'CONFLICT', problem: `it changed since it was read (${status})`, fix: 'Try again.' };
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
function loginHint(reply: Reply): string | undefined {
  const message = headOf(statusOf(reply));
  if (message.includes('" cannot impersonate resource "')) {
    return 'Grant the verb "impersonate" to the kubeconfig\'s user, or remove its `as`.';
  }
  if (!message.includes('User "system:anonymous" cannot ')) return undefined;
  return "The request carried no credentials: check the kubeconfig's user.";
}

function explain(reply: Reply): Explanation {
  const { status } = reply;
  const as = (code: ErrorCode, problem: string, fix: string): Explanation => ({
    code,
    problem: `${problem} (${status})`,
    fix,
  });
  if (status === 401)
    return as('UNAUTHORIZED', 'the server refused the login', "Renew the kubeconfig's credentials.");
  if (status === 403)
    return as('FORBIDDEN', 'forbidden', loginHint(reply) ?? 'Grant the verb "get" on that URL.');
  if (status === 409) return conflict(status);
  if (status === 410) return as('EXPIRED', 'the list changed too much while it was read', 'Try again.');
  // A kind whose conversion webhook is down may be answered with either, since its cache cannot start.
  const broken = status === 429 || status >= 500 ? blockerOf(statusOf(reply)) : undefined;
  if (status === 429 && !broken)
    return as('THROTTLED', 'the server is throttling requests', 'Try again later.');
  if (status === 429 || status >= 500) {
    const code = status === 429 ? 'THROTTLED' : 'SERVER_ERROR';
    return { ...as(code, 'the server failed', `Check ${suspect(broken?.blocker)}.`), ...broken };
  }
  if (status >= 400) return as('REJECTED', 'the server refused it', 'Its audit log says why.');
  const fix = "Check that the kubeconfig's server is an API server.";
  return { code: 'BAD_REPLY', problem: `the reply had status ${status}`, fix };
}

function suspect(blocker: Blocker | undefined): string {
  if (!blocker) return 'the API server, its webhooks and APIServices';
  return blocker.type === 'webhook' ? `webhook "${blocker.name}"` : describeBlocker(blocker);
}
