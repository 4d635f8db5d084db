import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { ExecPlugin } from '../auth/exec-plugin';
import {
  couldNotOpen,
  type Credentials,
  type CredentialSource,
  loginFailed,
  type LoginLimits,
} from '../auth/source';
import { AuthProvider } from './auth-provider';
import type { UserEntry } from './entries';
import type { Selection } from './select';

/** The credentials of one context. Files are read each time, because tokens and certificates rotate. */
export class ContextSource implements CredentialSource {
  readonly origin: string;
  private readonly user: UserEntry;
  private readonly plugin: ExecPlugin | undefined;
  private readonly provider: AuthProvider | undefined;

  constructor(private readonly selection: Selection) {
    const { cluster, origin } = selection;
    this.origin = origin;
    this.user = credentialsInUse(selection);
    const { exec, 'auth-provider': provider } = this.user;
    this.plugin = exec ? new ExecPlugin(exec, cluster, origin) : undefined;
    this.provider = provider ? new AuthProvider(provider, cluster.server, origin) : undefined;
  }

  async read(limits: LoginLimits): Promise<Credentials> {
    const { cluster } = this.selection;
    const { user } = this;
    const token = this.token();
    const provided = token ? undefined : await this.provider?.read(limits);
    const providedHeaders = provided?.options.headers as OutgoingHttpHeaders | undefined;
    const options: RequestOptions = {
      ca: this.pem(cluster['certificate-authority-data'], cluster['certificate-authority']),
      cert: this.pem(user['client-certificate-data'], user['client-certificate']),
      key: this.pem(user['client-key-data'], user['client-key']),
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
      ...(user.username && { auth: `${user.username}:${user.password ?? ''}` }),
      headers: {
        ...(token ? { Authorization: `Bearer ${token}` } : providedHeaders),
        ...impersonationHeaders(this.selection.user),
      },
    };
    return this.plugin ? this.plugin.complete(options, limits) : { options, expiresAt: provided?.expiresAt };
  }

  forget(): void {
    this.plugin?.forget();
    this.provider?.forget();
  }

  /** A token file is the fresher of the two, so it wins unless it is missing or empty. */
  private token(): string | undefined {
    const { token, tokenFile } = this.user;
    try {
      return tokenFile ? this.contents(tokenFile).toString().trim() : token?.trim();
    } catch (err) {
      if (token) return token.trim();
      throw err;
    }
  }

  private pem(data: string | undefined, file: string | undefined): Buffer | undefined {
    if (data) return Buffer.from(data, 'base64');
    return file ? this.contents(file) : undefined;
  }

  /** An empty file may be in the middle of its rotation. Using it would log in as nobody. */
  private contents(file: string): Buffer {
    let why = `${file} is empty`;
    try {
      const bytes = readFileSync(file);
      if (bytes.toString().trim()) return bytes;
    } catch (err) {
      why = couldNotOpen(file, (err as NodeJS.ErrnoException).code);
    }
    throw loginFailed(this.origin, why, 'Restore that file, or correct its path');
  }
}

/** The part of the user's entry that logs in. */
export function credentialsInUse({ cluster, user }: Selection): UserEntry {
  // Credentials cross plain HTTP only when the kubeconfig has waived security.
  if (/^http:/i.test(cluster.server) && !cluster['insecure-skip-tls-verify']) return {};
  const hasCertificate =
    (user['client-certificate'] ?? user['client-certificate-data']) &&
    (user['client-key'] ?? user['client-key-data']);
  // kubectl runs no exec plugin for a user that has other credentials, and the plugin may be someone else.
  return (user.token ?? user.tokenFile ?? user.username ?? hasCertificate)
    ? { ...user, exec: undefined }
    : user;
}

/** Leaving any of these out would act with other rights than were asked for, also behind `kubectl proxy`. */
function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers['Impersonate-User'] = user.as;
  if (user['as-uid']) headers['Impersonate-Uid'] = user['as-uid'];
  if (user['as-groups']?.length) headers['Impersonate-Group'] = user['as-groups'];
  for (const [name, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`Impersonate-Extra-${encodeURIComponent(name)}`] = values;
  }
  return headers;
}
