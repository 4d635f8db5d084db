import type https from 'node:https';
import type tls from 'node:tls';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { hostAndPort } from '../server';
import { systemAuthorities } from './system-authorities';

/** How the API server is verified and logged in to, from the options that a kubeconfig gave. */
export function serverTls(server: URL, given: https.RequestOptions): tls.ConnectionOptions {
  const name = given.servername || hostAndPort(server).host;
  const authorities = given.ca || (given.rejectUnauthorized === false ? undefined : systemAuthorities());
  return { ...trustOf(given, authorities), ...identityOf(name) };
}

/** kubectl meets an https:// proxy with the cluster's own settings. One that the system trusts is accepted too. */
export function proxyTls(proxy: URL, given: https.RequestOptions): tls.ConnectionOptions {
  const authorities = [given.ca ?? [], systemAuthorities()].flat();
  return { ...trustOf(given, authorities), ...identityOf(hostAndPort(proxy).host) };
}

/** Parsed once for all connections, so that a bad key is named as the cause. */
function trustOf(
  { cert, key, pfx, passphrase, rejectUnauthorized }: https.RequestOptions,
  ca: https.RequestOptions['ca'],
): tls.ConnectionOptions {
  // kubectl trusts whatever the kubeconfig names. OpenSSL, unless told, trusts only a self-signed root.
  const options = { ca, cert, key, pfx, passphrase, allowPartialTrustChain: true };
  try {
    return {
      secureContext: builtin('tls').createSecureContext(options),
      // Always given, so that only the kubeconfig can waive the check, and NODE_TLS_REJECT_UNAUTHORIZED cannot.
      rejectUnauthorized: rejectUnauthorized !== false,
    };
  } catch (err) {
    const { code = 'not PEM' } = err as NodeJS.ErrnoException;
    throw new Fault(
      'LOGIN_FAILED',
      `Could not load the kubeconfig's client certificate and key (${code}). Check that they are a PEM pair.`,
    );
  }
}

/** Has the certificate checked against this name or address. Node 26 refuses an address as `servername`. */
function identityOf(name: string): tls.ConnectionOptions {
  const address = name.replace(/^\[(.*)\]$/, '$1');
  return builtin('net').isIP(address)
    ? { servername: '', checkServerIdentity: (_, certificate) => checkAddress(address, certificate) }
    : { servername: name, checkServerIdentity: (_, certificate) => checkName(name, certificate) };
}

/** Some releases of Node 22, 24 and 26 match no IPv6 address at all, so OpenSSL checks addresses. */
function checkAddress(address: string, { raw }: tls.PeerCertificate): Error | undefined {
  if (new (builtin('crypto').X509Certificate)(raw).checkIP(address.replace(/%.*/, ''))) return undefined;
  const err = new Error(`The server's certificate is not for ${address}.`);
  return Object.assign(err, { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}

/** Node refuses a wildcard over a single label, such as `*.main` for `api.main`, which kubectl accepts. */
function checkName(name: string, certificate: tls.PeerCertificate): Error | undefined {
  const domain = /^[^.]+\.([^.]+)$/.exec(name)?.[1];
  // Node escapes the commas inside a name, so one name cannot pass for two.
  const names = certificate.subjectaltname?.toLowerCase().split(', ');
  if (domain && names?.includes(`dns:*.${domain.toLowerCase()}`)) return undefined;
  return builtin('tls').checkServerIdentity(name, certificate);
}
