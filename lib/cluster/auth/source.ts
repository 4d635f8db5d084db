import type { RequestOptions } from 'node:https';
import { Fault } from '../../base/fault';

export const DEFAULT_TIMEOUT_MS = 15_000;

export interface LoginLimits {
  timeoutMs: number;
  /** Aborts when nobody wants the login any more. */
  signal?: AbortSignal | undefined;
}

export interface Credentials {
  /** The TLS options and headers. */
  options: RequestOptions;
  /** When they stop being valid, by `Date.now()`, if that is known. */
  expiresAt?: number | undefined;
}

/** Where a client's credentials come from: `loadKubeConfig`'s result, or client-node's `KubeConfig`. */
export interface CredentialSource {
  /** For messages, like `the kubeconfig /home/me/.kube/config`. */
  readonly origin: string;
  /** The credentials as they are now. Rejects with LOGIN_FAILED. */
  read(limits: LoginLimits): Promise<Credentials>;
  /** The server has refused them, so the next `read` must not answer from a cache. */
  forget(): void;
}

export function loginFailed(origin: string, why: string, fix = 'Try the same context with kubectl'): Fault {
  return new Fault('LOGIN_FAILED', `Could not log in with ${origin}: ${why}. ${fix}.`);
}

/** Whether what stands in place of a path is a file's contents, plain or in base64. No message may quote those. */
export function looksLikeContents(path: string): boolean {
  return /\n\s*\S|^\s*\{|[\w+=-]{100}/.test(path);
}

export function couldNotOpen(path: string, code: string | undefined): string {
  return looksLikeContents(path)
    ? 'it has a key, a certificate or a token in a field that takes the path of a file'
    : `could not open ${path} (${code})`;
}
