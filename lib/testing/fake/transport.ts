import { abortedBy, Fault } from '../../base/fault';
import type { Resource } from '../../base/object';
import type { ApiRequest, Reply, RestMapping, Transport } from '../../cluster/transport';
import { pluralOf } from './built-in';
import type { Network } from './network';
import type { Storage } from './storage';

/** How `cluster.client` reaches the fake. It uses no timers. */
export class FakeTransport implements Transport {
  private closed = false;
  private endWatches!: () => void;
  private readonly closing = new Promise<void>((resolve) => (this.endWatches = resolve));

  constructor(
    private readonly storage: Storage,
    private readonly network: Network,
  ) {}

  serve(resource: Resource & { namespace?: string }): Promise<RestMapping> {
    const { apiVersion, kind } = resource;
    const namespaced =
      this.storage.shelf(resource).namespaced ?? (!('name' in resource) || Boolean(resource.namespace));
    return Promise.resolve({ apiVersion, kind, plural: pluralOf(kind), namespaced, hasStatus: true });
  }

  async send(given: ApiRequest): Promise<Reply> {
    const request = given.bodyText ? { ...given, body: JSON.parse(given.bodyText) as unknown } : given;
    if (this.closed) throw new Fault('CLOSED', 'The client has been closed. Make a new fakeCluster().');
    if (request.signal?.aborted) throw abortedBy(request.signal);
    return this.network.carry(request, this.closing);
  }

  pause(): Promise<void> {
    return Promise.resolve();
  }

  close(): void {
    this.closed = true;
    this.endWatches();
  }
}
