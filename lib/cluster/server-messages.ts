// What the API server says only in prose. The patterns are anchored, because the rest of a message may
// quote the object.
import type { Blocker } from '../base/fault';
import type { Status } from './replies';

const FORBIDDEN = String.raw`\S+ (?:"[^"]*" )?is forbidden: `;
const BINDING = String.raw`(?:with binding '[^']*' )?`;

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
  ['conversion', false, /^(?:[\w ()]+: ){0,3}conversion webhook for \S+ Kind=(\w+) (?:failed:)?/],
];
const BUILT_IN_DENIAL = new RegExp(`^${FORBIDDEN}(?!User ")`);
const TOO_LARGE =
  /^(?:Internal error occurred: )?(?:etcdserver: request is too large|rpc error: code = ResourceExhausted desc = .*message larger than max)/;
const NO_UID = /^Operation cannot be fulfilled on .* UID in precondition: \S+, UID in object meta: $/;

export function headOf(status: Status | undefined): string {
  return status?.message?.slice(0, 4096) ?? '';
}

/** The webhook or policy that the message blames, and what it says of it. */
export function blockerOf(status: Status | undefined): { blocker: Blocker; words: string } | undefined {
  const message = headOf(status);
  for (const [type, denied, pattern] of BLOCKERS) {
    const [lead, name] = pattern.exec(message) ?? [];
    if (lead && name) return { blocker: { type, name, denied }, words: message.slice(lead.length) };
  }
  return undefined;
}

/** The reason for a 403 that came not from RBAC but from the server's own admission, such as a quota. */
export function builtInDenialOf(status: Status | undefined): string | undefined {
  const message = headOf(status);
  const lead = BUILT_IN_DENIAL.exec(message)?.[0];
  return lead && message.slice(lead.length);
}

export function saysTooLarge(status: Status | undefined): boolean {
  return TOO_LARGE.test(headOf(status));
}

/** An update of a missing object may get a 409, not a 404: its uid is compared with an empty object's. */
export function saysNoUid(status: Status | undefined): boolean {
  return NO_UID.test(headOf(status));
}
