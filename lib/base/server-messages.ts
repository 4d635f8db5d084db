// What the API server says only in prose. The patterns are anchored, because the rest of a message may
// quote the object.
import type { Blocker } from './fault';
import { field } from './json';

const FORBIDDEN = String.raw`\S+ (?:"[^"]*" )?is forbidden: `;
const BINDING = String.raw`(?:with binding '[^']*' )?`;
/** How the watch cache, and a server that can delete unreadable objects, wrap the failure of a read. */
const STORAGE = String.raw`(?:Internal error occurred: )?(?:storage is \(re\)initializing|failed to read one or more|StorageError: corrupt object).*?: `;

/** Each pattern captures a name, and ends where the words for people begin. */
const BLOCKERS: readonly [Blocker['type'], boolean, RegExp][] = [
  ['webhook', true, /^admission webhook "([\w.-]+)" denied (?:the request(?::| without explanation))?/],
  [
    'ValidatingAdmissionPolicy',
    true,
    new RegExp(`^${FORBIDDEN}ValidatingAdmissionPolicy '([\\w.-]+)' ${BINDING}(?:denied request:)?`),
  ],
  [
    'MutatingAdmissionPolicy',
    true,
    new RegExp(`^(?:${FORBIDDEN})?policy ['"]([\\w.-]+)['"] ${BINDING}denied request:`),
  ],
  ['webhook', false, /^Internal error occurred: failed calling webhook "([\w.-]+)":?/],
  [
    'conversion',
    false,
    new RegExp(`^(?:${STORAGE}|(?:[\\w ()]+: ){0,3})conversion webhook for \\S+ Kind=(\\w+) (?:failed:)?`),
  ],
];
const BUILT_IN_DENIAL = new RegExp(`^${FORBIDDEN}(?!User ")`);
const TOO_LARGE =
  /^(?:Internal error occurred: )?(?:etcdserver: request is too large|rpc error: code = ResourceExhausted desc = .*message larger than max)/;
const NO_UID = /^Operation cannot be fulfilled on .* UID in precondition: \S+, UID in object meta: $/;

/** The start of a Status's message. */
export function headOf(status: unknown): string {
  const message = field(status, 'message');
  return typeof message === 'string' ? message.slice(0, 4096) : '';
}

/** The webhook or policy that the message blames, and what it says of it. */
export function blockerOf(status: unknown): { blocker: Blocker; words: string } | undefined {
  // A list of unreadable objects may give the reason only among its causes.
  const causes = field(status, 'reason') === 'StorageReadError' && field(field(status, 'details'), 'causes');
  const message = headOf(Array.isArray(causes) ? causes[0] : status);
  for (const [type, denied, pattern] of BLOCKERS) {
    const [lead, name] = pattern.exec(message) ?? [];
    if (lead && name) return { blocker: { type, name, denied }, words: message.slice(lead.length) };
  }
  return undefined;
}

/** The reason for a 403 that came not from RBAC but from the server's own admission, such as a quota. */
export function builtInDenialOf(status: unknown): string | undefined {
  const message = headOf(status);
  const lead = BUILT_IN_DENIAL.exec(message)?.[0];
  return lead && message.slice(lead.length);
}

export function saysTooLarge(status: unknown): boolean {
  return TOO_LARGE.test(headOf(status));
}

/** An update of a missing object may get a 409, not a 404: its uid is compared with an empty object's. */
export function saysNoUid(status: unknown): boolean {
  return NO_UID.test(headOf(status));
}

export function saysNamespaceTerminating(status: unknown): boolean {
  const causes = field(field(status, 'details'), 'causes');
  if (Array.isArray(causes) && causes.some((cause) => field(cause, 'reason') === 'NamespaceTerminating'))
    return true;
  return / in namespace \S+ because it is being terminated$/.test(builtInDenialOf(status) ?? '');
}

/** `admission webhook "a.example.com"`, for messages. */
export function describeBlocker({ type, name }: Blocker): string {
  if (type === 'conversion') return `the conversion webhook of ${name}`;
  return type === 'webhook' ? `admission webhook "${name}"` : `${type} '${name}'`;
}
