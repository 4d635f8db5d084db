import { Fault } from '../../base/fault';
import type { Registered } from '../../base/registered';
import type { Api } from '../../cluster/api';
import { apiOf, clusterOf, type KubeClient } from '../../cluster/client';
import type { Child } from './children';

/** Where the owners of one `createDependents` are: with `ownerClient`, else its registry's, else the children's. */
export class OwnersCluster {
  private ofRegistry: KubeClient | undefined;

  constructor(
    private readonly ofChildren: KubeClient,
    private readonly given: KubeClient | undefined,
  ) {}

  get api(): Api {
    return apiOf(this.client);
  }

  /** Throws if the owners would be in two clusters, since a sweep of either would not find the other's. */
  follow(registered: Registered): void {
    const [client, key] = [registered.client as KubeClient | undefined, registered.names[0]];
    if (!client || this.given) return;
    if (this.ofRegistry && !isSameCluster(this.ofRegistry, client)) {
      throw new Fault(
        'INVALID_HANDLER',
        `${key}: these dependents are already registered for owners in another cluster. Call ` +
          'createDependents once for each cluster that has owners.',
        { key },
      );
    }
    // The latest, since an earlier registry's client may have been closed.
    this.ofRegistry = client;
  }

  /** What a mark calls the owners' cluster. Undefined if the children are in it too. */
  nameInMarks(): string | undefined {
    return isSameCluster(this.client, this.ofChildren) ? undefined : clusterOf(this.client);
  }

  /** Whether a child with an owner's name is that very owner. Clusters behind one gateway can share an id. */
  sharesNames(): boolean {
    return this.given ? this.given === this.ofChildren : this.nameInMarks() === undefined;
  }

  /** Whether the child's mark says that its owner is in some other cluster. */
  excludes({ cluster, key }: Child): boolean {
    if (cluster !== undefined) return cluster !== clusterOf(this.client);
    // Whatever writes the key also writes the cluster, unless that is the child's own. Other marks do not say.
    return key !== undefined && this.nameInMarks() !== undefined;
  }

  private get client(): KubeClient {
    return this.given ?? this.ofRegistry ?? this.ofChildren;
  }
}

function isSameCluster(a: KubeClient, b: KubeClient): boolean {
  return a === b || clusterOf(a) === clusterOf(b);
}
