import { Fault } from '../base/fault';
import { describeRef, type KubeObject, type Resource } from '../base/object';
import { type Address, Api, pathSegment } from '../cluster/api';
import { openTransport } from '../cluster/connect';
import { type Flags, shellWord, type Target } from './arguments';
import { type Catalog, loadCatalog } from './catalog';
import { resolveType, typeName } from './kinds';
import { checkClientNode } from './kubeconfig/client-node';
import { kubeConfigFor } from './kubeconfig/credentials';
import { selectContext } from './kubeconfig/select';

/** One run's cluster. */
export interface Session {
  api: Api;
  catalog: Catalog;
  flags: Flags;
  context: string;
  namespace: string;
}

/** An object with its kind, which a metadata-only copy does not carry. */
export interface Found {
  kind: Resource;
  object: KubeObject;
}

export async function openSession(flags: Flags): Promise<Session> {
  checkClientNode();
  const selection = selectContext(flags);
  const namespace = pathSegment(flags.namespace ?? selection.namespace ?? 'default', 'namespace');
  const transport = openTransport(await kubeConfigFor(selection), { timeoutMs: flags.requestTimeout });
  const catalog = await loadCatalog(transport);
  return { api: new Api(transport), catalog, flags, context: selection.context, namespace };
}

export function addressOf({ catalog, namespace }: Session, { type, name }: Target): Address {
  const { apiVersion, kind, namespaced } = resolveType(catalog, type);
  return { apiVersion, kind, namespace: namespaced ? namespace : undefined, name };
}

export function notFound(address: Address): Fault {
  const check = address.namespace ? 'the name, and the namespace (-n)' : 'the name';
  return new Fault('INVALID_OBJECT', `${describeRef(address)} does not exist. Check ${check}.`);
}

/** A command to paste. It repeats the flags that chose the cluster, so that it cannot reach another. */
export function commandLine({ flags }: Session, program: string, ...words: string[]): string {
  if (flags.kubeconfig) words.push('--kubeconfig', flags.kubeconfig);
  if (flags.context) words.push('--context', flags.context);
  return [program, ...words.map(shellWord)].join(' ');
}

/** The words that name an object, for kubectl and for this command. */
export function wordsFor(address: Address): string[] {
  return [`${typeName(address)}/${address.name}`, ...(address.namespace ? ['-n', address.namespace] : [])];
}
