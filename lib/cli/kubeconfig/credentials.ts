// client-node takes longer to load than a scan of thousands of objects takes to run, and so does its config
// module alone. So it is loaded only for what needs it: login plugins and proxies.
import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfigLike } from '../../cluster/auth/kubeconfig';
import { importClientNode } from './client-node';
import type { ClusterEntry, UserEntry } from './entries';
import type { Selection } from './select';

export async function kubeConfigFor({ cluster, user: named }: Selection): Promise<KubeConfigLike> {
  const { server, 'proxy-url': proxyUrl, 'insecure-skip-tls-verify': insecure } = cluster;
  // Credentials cross plain HTTP only when the kubeconfig has waived security.
  const user = /^http:/i.test(server) && !insecure ? {} : withoutIdlePlugin(named);
  const delegate =
    (user.exec ?? user['auth-provider'] ?? proxyUrl) ? await viaClientNode(cluster, user) : undefined;
  return {
    getCurrentCluster: () => ({ server, proxyUrl }),
    async applyToHTTPSOptions(options: RequestOptions) {
      Object.assign(options, tlsOptions(cluster, user));
      if (user.username) options.auth = `${user.username}:${user.password ?? ''}`;
      options.headers = { ...tokenHeader(user), ...impersonationHeaders(named) };
      await delegate?.applyToHTTPSOptions(options);
    },
  };
}

/** kubectl runs no exec plugin for a user that has other credentials, and the plugin may be someone else. */
function withoutIdlePlugin(user: UserEntry): UserEntry {
  const hasCertificate =
    (user['client-certificate'] || user['client-certificate-data']) &&
    (user['client-key'] || user['client-key-data']);
  return user.token || user.tokenFile || user.username || hasCertificate
    ? { ...user, exec: undefined }
    : user;
}

function tlsOptions(cluster: ClusterEntry, user: UserEntry): RequestOptions {
  const pem = (data?: string, file?: string): Buffer | undefined =>
    data ? Buffer.from(data, 'base64') : file ? readFileSync(file) : undefined;
  return {
    ca: pem(cluster['certificate-authority-data'], cluster['certificate-authority']),
    cert: pem(user['client-certificate-data'], user['client-certificate']),
    key: pem(user['client-key-data'], user['client-key']),
    rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
    ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
  };
}

function tokenHeader(user: UserEntry): OutgoingHttpHeaders {
  const token = tokenOf(user)?.trim();
  return token ? { Authorization: `Bearer ${token}` } : {};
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

/** A token file is the fresher of the two, so it wins when it can be read. */
function tokenOf({ token, tokenFile }: UserEntry): string | undefined {
  try {
    return tokenFile ? readFileSync(tokenFile, 'utf8') : token;
  } catch (err) {
    if (token) return token;
    throw err;
  }
}

async function viaClientNode(cluster: ClusterEntry, user: UserEntry): Promise<KubeConfigLike> {
  const { server, 'proxy-url': proxyUrl } = cluster;
  const kubeConfig = await importClientNode();
  kubeConfig.loadFromClusterAndUser(
    // client-node wants the waiver for any http:// server. For https://, tlsOptions decides.
    { name: 'cluster', server, proxyUrl, skipTLSVerify: /^http:/i.test(server) },
    { name: 'user', exec: user.exec && withExecInfo(user.exec), authProvider: user['auth-provider'] },
  );
  return kubeConfig;
}

/** Plugins read from this variable which version to answer in, and that they cannot prompt. */
function withExecInfo(exec: NonNullable<UserEntry['exec']>): object {
  const info = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const env = (exec.env ?? []).map(({ name, value = '' }) => ({ name, value }));
  return { ...exec, env: [...env, { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }] };
}
