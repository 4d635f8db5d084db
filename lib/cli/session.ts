import { Fault, isFault } from '../base/fault';
import { describeRef, type KubeObject, type Resource } from '../base/object';
import { type Address, Api, pathSegment } from '../cluster/api';
import type { KubeConfigLike } from '../cluster/auth/kubeconfig';
import { openTransport } from '../cluster/connect';
import type { HttpTransport } from '../cluster/http/http-transport';
import type { Flags } from './arguments';
import { type Catalog, loadCatalog } from './catalog';
import { checkClientNode } from './kubeconfig/client-node';
import { kubeConfigFor } from './kubeconfig/credentials';
import { impersonating, selectContext, tlsWarning } from './kubeconfig/select';
import { tell } from './terminal';
import type { ConversionFailure } from './versions';

/** One run's cluster. */
export interface Session {
  api: Api;
  catalog: Catalog;
  flags: Flags;
  context: string;
  namespace: string;
  /** The kinds whose preferred version could not be read so far, by their CRD's name. */
  conversionFailures: Map<string, ConversionFailure>;
}

/** An object with its kind, which a metadata-only copy does not carry. */
export interface Found {
  kind: Resource;
  object: KubeObject;
}

export async function openSession(flags: Flags): Promise<Session> {
  checkClientNode();
  const selection = impersonating(selectContext(flags), flags);
  const namespace = pathSegment(flags.namespace ?? selection.namespace ?? 'default', 'namespace');
  const warning = tlsWarning(selection);
  if (warning) tell(`warning: ${warning}`);
  const transport = transportFor(await kubeConfigFor(selection), flags);
  const catalog = await loadCatalog(transport);
  const { context } = selection;
  return { api: new Api(transport), catalog, flags, context, namespace, conversionFailures: new Map() };
}

export function notFound(address: Address): Fault {
  const check = address.namespace ? 'the name, and the namespace (-n)' : 'the name';
  return new Fault('INVALID_OBJECT', `${describeRef(address)} does not exist. Check ${check}.`);
}

function transportFor(kubeConfig: KubeConfigLike, { requestTimeout }: Flags): HttpTransport {
  try {
    return openTransport(kubeConfig, { timeoutMs: requestTimeout });
  } catch (cause) {
    if (!isFault(cause, 'INVALID_OPTION')) throw cause;
    const proxy = kubeConfig.getCurrentCluster()?.proxyUrl
      ? ', and its proxy-url one like http://host:3128'
      : '';
    const message = `In the kubeconfig, the cluster's server must be a URL like https://host:6443${proxy}.`;
    throw new Fault('INVALID_OPTION', message, { cause });
  }
}
