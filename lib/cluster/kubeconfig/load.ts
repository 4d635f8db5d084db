import type { RequestOptions } from 'node:https';
import * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { parseOptions, textSchema } from '../../base/validate';
import { ClientNodeSource } from '../auth/client-node';
import type { KubeConfigLike } from '../auth/kubeconfig';
import { type CredentialSource, DEFAULT_TIMEOUT_MS } from '../auth/source';
import { ContextSource } from './credentials';
import { clusterFrom } from './entries';
import { type Selection, selectContext } from './select';

const NAMES = { path: 'the `path` option', context: 'the `context` option' };

// Found by the method and not by its object, so that a program which replaces the method is obeyed.
const sources = new WeakMap<object, CredentialSource>();

/**
 * Finds a cluster and its login as kubectl does: in `path`, or else the files in `KUBECONFIG`, or else
 * `~/.kube/config`, or else the Pod's service account. It throws if there is none. Nothing is sent, and no login
 * plugin runs, until a client is used.
 *
 * @example
 * const client = connect(loadKubeConfig());
 */
export function loadKubeConfig(
  options: {
    /** One kubeconfig file, to be used alone. */
    path?: string | undefined;
    /** Default: the kubeconfig's `current-context`. */
    context?: string | undefined;
  } = {},
): KubeConfigLike {
  // The usual message would quote it, and it may be a whole kubeconfig.
  if (typeof options === 'string')
    throw new Fault(
      'INVALID_OPTION',
      "loadKubeConfig: the options must be an object, like { path: 'file' }.",
    );
  // An empty value, as from a variable that was not set, must not quietly mean another cluster.
  const name = z.optional(textSchema(/\S/, 'must be text that is not empty; leave it out for the default'));
  const wanted = parseOptions(z.strictObject({ path: name, context: name }), options, 'loadKubeConfig');
  return kubeConfigFor(selectContext({ ...wanted, names: NAMES }));
}

/** @internal */
export function kubeConfigFor(selection: Selection): KubeConfigLike {
  const source = new ContextSource(selection);
  async function applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const { headers, ...rest } = (await source.read({ timeoutMs: DEFAULT_TIMEOUT_MS })).options;
    Object.assign(options, rest, { headers: Object.assign(options.headers ?? {}, headers) });
  }
  sources.set(applyToHTTPSOptions, source);
  return { getCurrentCluster: () => clusterFrom(selection.cluster), applyToHTTPSOptions };
}

/** @internal */
export function sourceOf(kubeConfig: KubeConfigLike): CredentialSource {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only a key.
  return sources.get(kubeConfig.applyToHTTPSOptions) ?? new ClientNodeSource(kubeConfig);
}
