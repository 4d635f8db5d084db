import { Fault } from '../base/fault';
import { describeRef, type KubeObject, type Resource } from '../base/object';
import { type Address, Api, pathSegment } from '../cluster/api';
import { openTransport } from '../cluster/connect';
import type { HttpTransport } from '../cluster/http/http-transport';
import { kubeConfigFor } from '../cluster/kubeconfig/load';
import { type Selection, selectContext } from '../cluster/kubeconfig/select';
import type { Transport } from '../cluster/transport';
import type { Flags } from './arguments';
import { type Catalog, loadCatalog } from './catalog';
import { checkPluginPolicy } from './plugin-policy';
import { tell } from './terminal';
import type { ConversionFailure } from './versions';

/** This command writes under it, as does a registry that was given no name. Only a registry adds or explains keys. */
export const OWN_NAME = 'kube-finalizers';

/** One run's cluster. */
export interface Session {
  api: Api;
  /** A connection that impersonates this user. */
  transportAs: (user: string) => Transport | undefined;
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
  const open = (login: Selection): HttpTransport =>
    openTransport(
      kubeConfigFor(login),
      { timeoutMs: flags.requestTimeout },
      (text) => tell(`warning: ${text}`),
      // A scan lists every kind, and the user can do nothing about the deprecated ones among them.
      ({ verb }) => verb === 'list',
    );
  const transport = open(selection);
  const catalog = await loadCatalog(transport);
  const { context, user } = selection;
  // Whoever is impersonating already asks what that user can see, and must not get more.
  const transportAs = (as: string): Transport | undefined =>
    user.as ? undefined : open({ ...selection, user: { ...user, as } });
  return {
    api: new Api(transport),
    transportAs,
    catalog,
    flags,
    context,
    namespace,
    conversionFailures: new Map(),
  };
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
