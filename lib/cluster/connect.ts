import * as z from 'zod/mini';
import { integerSchema, parseOptions, timerSchema } from '../base/validate';
import { type KubeConfigLike, serverOf } from './auth/kubeconfig';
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
   * The deadline of each request, from asking for a connection to the reply's last byte. A list gets as long again
   * for each 64 KiB that arrives. A login plugin gets as long as a read.
   * @default 15_000 for a read, and 40_000 for a write
   */
  timeoutMs?: number | undefined;
  /**
   * The largest reply, or line of a watch, that is read, once it is inflated. etcd stores no object over 1.5 MiB by default.
   * @default 64 MiB
   */
  maxReplyBytes?: number | undefined;
}

/** The server gives a write 34 s, which slow webhooks can use up. To give up sooner would be to fail for ever. */
const WRITE_TIMEOUT_MS = 40_000;

const optionsSchema = z.strictObject({
  timeoutMs: z.optional(timerSchema),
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
  return createClient(openTransport(kubeConfig, options, warn), clusterIdOf(kubeConfig));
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
  const { timeoutMs, maxReplyBytes } = parseOptions(optionsSchema, options, 'connect');
  const limits = {
    timeoutMs: timeoutMs ?? DEFAULT_TIMEOUT_MS,
    writeTimeoutMs: timeoutMs ?? WRITE_TIMEOUT_MS,
    maxReplyBytes,
  };
  const server = serverOf(kubeConfig);
  const warnings = new ServerWarnings(showWarning);
  return new HttpTransport(
    new HttpClient(server, sourceOf(kubeConfig), limits, (header, { about }) => {
      if (!about || !isQuiet?.(about)) warnings.hear(header);
    }),
  );
}

function warn(text: string): void {
  process.emitWarning(`kube-finalizers: ${text}`, { code: 'KUBE_FINALIZERS_SERVER_WARNING' });
}
