import * as z from 'zod/mini';
import { integerSchema, parseOptions, timerSchema } from '../base/validate';
import { type KubeConfigLike, serverOf, unverifiedWarning } from './auth/kubeconfig';
import { DEFAULT_TIMEOUT_MS } from './auth/source';
import { createClient, type KubeClient } from './client';
import { clusterIdOf } from './cluster-id';
import { HttpClient } from './http/http-client';
import { HttpTransport } from './http/http-transport';
import { ServerWarnings } from './http/warnings';
import { sourceOf } from './kubeconfig/load';
import type { ApiRequest } from './transport';

export interface ConnectOptions {
  /**
   * The deadline of each request, from asking for a connection to the reply's last byte. A login plugin gets as
   * long again.
   * @default 15_000
   */
  timeoutMs?: number | undefined;
  /**
   * The largest reply, or line of a watch, that is read. etcd stores no object over 1.5 MiB by default.
   * @default 64 MiB
   */
  maxReplyBytes?: number | undefined;
}

const optionsSchema = z.strictObject({
  timeoutMs: z._default(timerSchema, DEFAULT_TIMEOUT_MS),
  maxReplyBytes: z._default(integerSchema(1, 2 ** 28), 2 ** 26),
});

/**
 * A client for the kubeconfig's current cluster, with whatever login it holds. Nothing is sent until the
 * client is used. It keeps connections alive, and renews credentials each minute and after a 401.
 *
 * @example
 * const client = connect(loadKubeConfig());
 */
export function connect(kubeConfig: KubeConfigLike, options: ConnectOptions = {}): KubeClient {
  const transport = openTransport(kubeConfig, options, (text) =>
    warn(text, 'KUBE_FINALIZERS_SERVER_WARNING'),
  );
  const unverified = unverifiedWarning(kubeConfig);
  if (unverified) warn(unverified, 'KUBE_FINALIZERS_UNVERIFIED');
  return createClient(transport, clusterIdOf(kubeConfig));
}

/**
 * `showWarning` gets each of the server's warnings once, except those about a request that `isQuiet`.
 * @internal
 */
export function openTransport(
  kubeConfig: KubeConfigLike,
  options: ConnectOptions,
  showWarning: (text: string) => void,
  isQuiet?: (request: ApiRequest) => boolean,
): HttpTransport {
  const limits = parseOptions(optionsSchema, options, 'connect');
  const server = serverOf(kubeConfig);
  const warnings = new ServerWarnings(showWarning);
  return new HttpTransport(
    new HttpClient(server, sourceOf(kubeConfig), limits, (header, { about }) => {
      if (!about || !isQuiet?.(about)) warnings.hear(header);
    }),
  );
}

function warn(text: string, code: string): void {
  process.emitWarning(`kube-finalizers: ${text}`, { code });
}
