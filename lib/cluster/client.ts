import * as z from 'zod/mini';
import { Api } from './api';
import { uniqueClusterId } from './cluster-id';
import type { Transport } from './transport';

declare const opaque: unique symbol;

/** A way to reach one cluster. `connect` and `fakeCluster` make it; share one across registries. */
export interface KubeClient {
  readonly [opaque]: true;
  /** Closes the connections and fails requests in flight. Idle connections never hold a process open. */
  close(): void;
}

// A registered symbol, so that a client outlives jest.resetModules().
const API = Symbol.for('kube-finalizers.api');
const CLUSTER = Symbol.for('kube-finalizers.cluster');

/** @internal */
export function createClient(transport: Transport, clusterId = uniqueClusterId()): KubeClient {
  const client = Object.defineProperty({ close: () => transport.close() }, CLUSTER, { value: clusterId });
  return Object.defineProperty(client, API, { value: new Api(transport) }) as KubeClient;
}

/** @internal */
export function apiOf(client: KubeClient): Api {
  return (client as unknown as { [API]: Api })[API];
}

/**
 * A name for the client's cluster that is a legal label value.
 * @internal
 */
export function clusterOf(client: KubeClient): string {
  return (client as unknown as { [CLUSTER]: () => string })[CLUSTER]();
}

/** @internal */
export const clientSchema = z.custom<KubeClient>(
  (value: unknown) => typeof value === 'object' && value !== null && API in value,
  'must come from connect(kubeConfig) or fakeCluster().client',
);
