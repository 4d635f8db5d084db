import { listAt, textAt, valueAt } from '../fields';
import type { ClusterReader } from './reader';

const SERVICE = { apiVersion: 'v1', kind: 'Service' };
const SLICE = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice' };

/** `Service shop/guard`, from a webhook's `clientConfig`. Empty for one that is called by URL. */
export function serviceName(clientConfig: unknown): string {
  const name = textAt(clientConfig, 'service', 'name');
  return name && `Service ${textAt(clientConfig, 'service', 'namespace')}/${name}`;
}

/** Why a webhook's Service cannot answer; undefined if it can, or if that cannot be told. */
export async function serviceProblem(
  reader: ClusterReader,
  clientConfig: unknown,
): Promise<string | undefined> {
  const [namespace, name] = ['namespace', 'name'].map((part) => textAt(clientConfig, 'service', part));
  if (!name) return undefined;
  const service = await reader.get({ ...SERVICE, namespace, name });
  if (service === null) return `${serviceName(clientConfig)} does not exist`;
  if (!service || textAt(service, 'spec', 'type') === 'ExternalName') return undefined;
  const options = { namespace, labelSelector: `kubernetes.io/service-name=${name}` };
  const ready = await reader.list(SLICE, options, (slice) =>
    listAt(slice, 'endpoints').some((endpoint) => valueAt(endpoint, 'conditions', 'ready') !== false),
  );
  return !ready || ready.includes(true) ? undefined : `${serviceName(clientConfig)} has no ready endpoints`;
}
