import * as z from 'zod/mini';
import { integerSchema, parseOptions, timerSchema } from '../base/validate';
import { createClient, type KubeClient } from './client';
import { HttpClient } from './http/http-client';
import { HttpTransport } from './http/http-transport';
import { type KubeConfigLike, warnIfUnverified } from './auth/kubeconfig';

export interface ConnectOptions {
  /**
   * The deadline of each request, from asking for a connection to the reply's last byte.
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
  timeoutMs: z._default(timerSchema, 15_000),
  maxReplyBytes: z._default(integerSchema(1, 2 ** 28), 2 ** 26),
});

/**
 * A client for the KubeConfig's current cluster, with whatever login it holds. Nothing is sent until the
 * client is used. It keeps connections alive, and renews credentials each minute and after a 401.
 *
 * @example
 * const kubeConfig = new KubeConfig();
 * kubeConfig.loadFromCluster();
 * const client = connect(kubeConfig);
 */
export function connect(kubeConfig: KubeConfigLike, options?: ConnectOptions): KubeClient {
  const transport = openTransport(kubeConfig, options);
  warnIfUnverified(kubeConfig);
  return createClient(transport);
}

/** @internal */
export function openTransport(kubeConfig: KubeConfigLike, options: ConnectOptions = {}): HttpTransport {
  return new HttpTransport(new HttpClient(kubeConfig, parseOptions(optionsSchema, options, 'connect')));
}
