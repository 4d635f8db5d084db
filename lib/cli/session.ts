import { Fault } from '../base/fault';
import { describeRef, type KubeObject, type Resource } from '../base/object';
import { type Address, Api, pathSegment } from '../cluster/api';
import { openTransport } from '../cluster/connect';
import { kubeConfigFor } from '../cluster/kubeconfig/load';
import { type Selection, selectContext } from '../cluster/kubeconfig/select';
import type { Flags } from './arguments';
import { type Catalog, loadCatalog } from './catalog';
import { checkPluginPolicy } from './plugin-policy';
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
  const names = { path: '--kubeconfig', context: '--context' };
  const selection = impersonating(
    selectContext({ path: flags.kubeconfig, context: flags.context, names }),
    flags,
  );
  const namespace = pathSegment(flags.namespace ?? selection.namespace ?? 'default', 'namespace');
  checkPluginPolicy(selection);
  const kubeConfig = kubeConfigFor(selection);
  const warn = (text: string): void => tell(`warning: ${text}`);
  // A scan lists every kind, and the user can do nothing about the deprecated ones among them.
  const transport = openTransport(
    kubeConfig,
    { timeoutMs: flags.requestTimeout },
    warn,
    ({ verb }) => verb === 'list',
  );
  const catalog = await loadCatalog(transport);
  const { context } = selection;
  return { api: new Api(transport), catalog, flags, context, namespace, conversionFailures: new Map() };
}

export function notFound(address: Address): Fault {
  const check = address.namespace ? 'the name, and the namespace (-n)' : 'the name';
  return new Fault('INVALID_OBJECT', `${describeRef(address)} does not exist. Check ${check}.`);
}

/** As for kubectl, each flag replaces its own field of the kubeconfig's user. */
function impersonating(selection: Selection, { as, asGroup }: Flags): Selection {
  const user = { ...selection.user, ...(as && { as }), ...(asGroup && { 'as-groups': asGroup }) };
  return { ...selection, user };
}
