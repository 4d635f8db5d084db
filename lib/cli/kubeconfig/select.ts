// kubectl's rules for finding a cluster, without its last resort of localhost:8080. client-node's loader
// has that fall-back too, refuses legal duplicates, and lets the last file's current context win.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import type * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { quote, some } from '../../base/text';
import type { Flags } from '../arguments';
import { type ClusterEntry, clusterSchema, contextSchema, type UserEntry, userSchema } from './entries';
import { checked, type ConfigFile, readConfigFile } from './file';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Selection {
  context: string;
  cluster: ClusterEntry;
  user: UserEntry;
  namespace: string | undefined;
}

export function selectContext(
  flags: Pick<Flags, 'kubeconfig' | 'context'>,
  env: NodeJS.ProcessEnv = process.env,
  serviceAccount = SERVICE_ACCOUNT,
): Selection {
  const paths = flags.kubeconfig ? [flags.kubeconfig] : defaultPaths(env);
  const files = paths.flatMap((file) => readConfigFile(file) ?? []);
  const context = flags.context ?? files.find((file) => file['current-context'])?.['current-context'];
  const own = inCluster(env, serviceAccount);
  if (own && !context && !flags.kubeconfig) return own;
  if (files.length === 0) {
    throw new Fault(
      'INVALID_OPTION',
      `No kubeconfig found at ${paths.join(', ')}. Name one with --kubeconfig or KUBECONFIG.`,
    );
  }
  if (!context) {
    throw new Fault('INVALID_OPTION', `The kubeconfig has no current context. ${choices(files, 'context')}`);
  }
  const { cluster, user, namespace } = find(files, 'context', context, contextSchema);
  return {
    context,
    cluster: find(files, 'cluster', cluster, clusterSchema),
    user: user ? find(files, 'user', user, userSchema) : {},
    namespace: namespace ?? own?.namespace,
  };
}

/** As for kubectl, each flag replaces its own field of the kubeconfig's user. */
export function impersonating(
  selection: Selection,
  { as, asGroup }: Pick<Flags, 'as' | 'asGroup'>,
): Selection {
  const user = { ...selection.user, ...(as && { as }), ...(asGroup && { 'as-groups': asGroup }) };
  return { ...selection, user };
}

/** kubectl refuses this pair. Earlier releases of this command ran with it, so it only earns a warning. */
export function tlsWarning({ cluster }: Selection): string | undefined {
  const hasAuthority = cluster['certificate-authority'] || cluster['certificate-authority-data'];
  if (!hasAuthority || !cluster['insecure-skip-tls-verify'] || /^http:/i.test(cluster.server))
    return undefined;
  return (
    'The kubeconfig names a certificate authority and also sets insecure-skip-tls-verify, so the server is ' +
    'NOT verified. Remove insecure-skip-tls-verify.'
  );
}

function defaultPaths(env: NodeJS.ProcessEnv): string[] {
  const listed = env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  return listed.length > 0 ? listed : [path.join(env.HOME || os.homedir(), '.kube', 'config')];
}

type Section = 'context' | 'cluster' | 'user';

/** The first definition of a name wins, whole. */
function find<S extends z.ZodMiniType>(
  files: readonly ConfigFile[],
  section: Section,
  name: string,
  schemaIn: (folder: string) => S,
): z.output<S> {
  for (const file of files) {
    const entry = file[`${section}s`]?.find((candidate) => candidate.name === name);
    const what = `The ${section} ${quote(name)} in ${file.path}`;
    if (entry) return checked(schemaIn(path.dirname(file.path)), entry[section] ?? {}, what);
  }
  throw new Fault(
    'INVALID_OPTION',
    `The kubeconfig has no ${section} ${quote(name)}. ${choices(files, section)}`,
  );
}

function choices(files: readonly ConfigFile[], section: Section): string {
  const names = new Set(files.flatMap((file) => file[`${section}s`] ?? []).flatMap(({ name }) => name ?? []));
  if (names.size === 0) return `Add a ${section} to ${files.map((file) => file.path).join(' or ')}.`;
  return `${section === 'context' ? 'Pass --context with' : 'Have the context name'} one of: ${some([...names], 10)}.`;
}

function inCluster(env: NodeJS.ProcessEnv, folder: string): Selection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, namespaceFile] = [path.join(folder, 'token'), path.join(folder, 'namespace')];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const mounted = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined;
  return {
    context: 'in-cluster',
    cluster: { server, 'certificate-authority': path.join(folder, 'ca.crt') },
    user: { tokenFile },
    namespace: env.POD_NAMESPACE || mounted || undefined,
  };
}
