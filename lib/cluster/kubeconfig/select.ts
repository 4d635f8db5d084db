// kubectl's rules for finding a cluster, without its last resort of localhost:8080. client-node's loader
// has that fall-back too, refuses legal duplicates, and lets the last file's current context win.
import { existsSync, readFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { quote, some } from '../../base/text';
import { looksLikeContents } from '../auth/source';
import { clusterProblem } from '../server';
import {
  type ClusterEntry,
  clusterFrom,
  clusterSchema,
  type ConfigFile,
  contextSchema,
  fileSchema,
  type UserEntry,
  userSchema,
} from './entries';
import { checked, readYamlFile } from './file';
import { proxyFromEnvironment } from './proxy-environment';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Wanted {
  path?: string | undefined;
  context?: string | undefined;
  /** What the user calls these two, for messages: a flag or an option. */
  names: { path: string; context: string };
}

export interface Selection {
  context: string;
  cluster: ClusterEntry;
  user: UserEntry;
  namespace: string | undefined;
  /** Where the user's entry is, for messages: `the kubeconfig /home/me/.kube/config`. */
  origin: string;
}

export function selectContext(
  wanted: Wanted,
  env: NodeJS.ProcessEnv = process.env,
  serviceAccount = SERVICE_ACCOUNT,
): Selection {
  const paths = wanted.path ? [wanted.path] : defaultPaths(env);
  if (looksLikeContents(wanted.path || env.KUBECONFIG || '') && !paths.some((file) => existsSync(file))) {
    const problem = `Expected a path in ${wanted.path ? wanted.names.path : 'KUBECONFIG'}, but found a file's contents`;
    throw new Fault('INVALID_OPTION', `${problem}. Save the kubeconfig in a file, and name that file.`);
  }
  const files = paths.flatMap((file) => readConfigFile(file) ?? []);
  const context = wanted.context ?? files.find((file) => file['current-context'])?.['current-context'];
  const own = inCluster(env, serviceAccount);
  if (own && !context && !wanted.path) return withProxy(own, env);
  if (files.length === 0) {
    const where = paths.join(', ') || quote(env.KUBECONFIG);
    const fix = `Name one with ${wanted.names.path} or KUBECONFIG`;
    throw new Fault('INVALID_OPTION', `No kubeconfig found at ${where}. ${fix}.`);
  }
  const selection = fromFiles(files, context, wanted);
  return withProxy({ ...selection, namespace: selection.namespace ?? own?.namespace }, env);
}

function defaultPaths(env: NodeJS.ProcessEnv): string[] {
  if (env.KUBECONFIG) return env.KUBECONFIG.split(path.delimiter).filter(Boolean);
  return [path.join(env.HOME || os.homedir(), '.kube', 'config')];
}

function readConfigFile(file: string): ConfigFile | undefined {
  const documents = readYamlFile(file, 'kubeconfig');
  if (!documents) return undefined;
  return { ...checked(fileSchema(), documents[0] ?? {}, `The kubeconfig ${file}`), path: file };
}

type Section = 'context' | 'cluster' | 'user';

function fromFiles(files: readonly ConfigFile[], context: string | undefined, { names }: Wanted): Selection {
  const all = `kubeconfig ${files.map((file) => file.path).join(path.delimiter)}`;

  function missing(section: Section, what: string): Fault {
    const known = new Set(
      files.flatMap((file) => file[`${section}s`] ?? []).flatMap(({ name }) => name ?? []),
    );
    const choose = section === 'context' ? `Pass ${names.context} with` : 'Have the context name';
    const fix =
      known.size > 0
        ? `${choose} one of: ${some([...known], 10)}`
        : `Add a ${section} to it, or fetch the kubeconfig again`;
    return new Fault('INVALID_OPTION', `The ${all} has no ${what}. ${fix}.`);
  }

  /** The first definition of a name wins, whole. */
  function find<S extends z.ZodMiniType>(
    section: Section,
    name: string,
    schemaIn: (folder: string) => S,
  ): { entry: z.output<S>; file: string; label: string } {
    for (const { path: file, [`${section}s` as const]: candidates } of files) {
      const found = candidates?.find((candidate) => candidate.name === name);
      if (!found) continue;
      const label = `The ${section} ${quote(name)} in ${file}`;
      return { entry: checked(schemaIn(path.dirname(file)), found[section] ?? {}, label), file, label };
    }
    throw missing(section, `${section} ${quote(name)}`);
  }

  if (!context) throw missing('context', 'current context');
  const { entry: named } = find('context', context, contextSchema);
  const { entry: cluster, label } = find('cluster', named.cluster, clusterSchema);
  const problem = clusterProblem(clusterFrom(cluster));
  if (problem) throw new Fault('INVALID_OPTION', `${label} cannot be used: its ${problem}.`);
  const user = named.user ? find('user', named.user, userSchema) : undefined;
  const origin = user ? `the kubeconfig ${user.file}` : `the ${all}`;
  return { context, cluster, user: user?.entry ?? {}, namespace: named.namespace, origin };
}

function withProxy(selection: Selection, env: NodeJS.ProcessEnv): Selection {
  const { cluster } = selection;
  const proxyUrl = cluster['proxy-url'] ?? proxyFromEnvironment(cluster.server, env);
  return { ...selection, cluster: { ...cluster, 'proxy-url': proxyUrl } };
}

function inCluster(env: NodeJS.ProcessEnv, folder: string): Selection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, namespaceFile] = [path.join(folder, 'token'), path.join(folder, 'namespace')];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const mounted = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined;
  return {
    context: 'in-cluster',
    cluster: { server, 'certificate-authority': path.join(folder, 'ca.crt') },
    user: { tokenFile },
    namespace: env.POD_NAMESPACE || mounted || undefined,
    origin: "the Pod's service account",
  };
}
