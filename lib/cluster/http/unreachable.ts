import { Fault } from '../../base/fault';
import { field } from '../../base/json';
import type { Server } from '../server';

const TLS_PROBLEM = /CERT|TLS|SSL|VERIFY|^EPROTO$/;
const PROXY_REFUSAL = /^(PROXY_4(?!08|29)|SOCKS_(LOGIN_REFUSED|NotAllowed))/;

/** The fault for a request that got no whole reply. Only a code is kept: a parser's error holds raw bytes. */
export function unreachable({ label }: Server, err: unknown): Fault {
  const code = codeOf(err);
  const context = { cause: { code } };
  if (code.startsWith('HPE_')) {
    const fix = "Check the kubeconfig's address, and whether it needs https://";
    return new Fault('BAD_REPLY', `${label} did not answer in HTTP (${code}). ${fix}.`, context);
  }
  let fix = "Check that the server is up, and the kubeconfig's address and proxy";
  if (TLS_PROBLEM.test(code)) fix = "Check the kubeconfig's address, certificate authority and server name";
  if (PROXY_REFUSAL.test(code)) fix = "Check the proxy's rules, and the user and password in proxy-url";
  return new Fault('UNREACHABLE', `Could not reach ${label} (${code}). ${fix}.`, context);
}

/** Whether an UNREACHABLE fault is worth a retry. A certificate or a proxy's rule stays as it is. */
export function mayHeal(fault: Fault): boolean {
  const code = String(field(fault.cause, 'code'));
  return !TLS_PROBLEM.test(code) && !PROXY_REFUSAL.test(code);
}

function codeOf(err: unknown): string {
  const code = field(err, 'code');
  return typeof code === 'string' ? code : 'connection failed';
}
