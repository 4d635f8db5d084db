import * as z from 'zod/mini';
import type { AnyObject, KubeObject, ObjectRef, Resource } from '../../base/object';
import { whenRegistered } from '../../base/registered';
import { functionSchema, parseOptions, resourceSchema } from '../../base/validate';
import { apiOf, clientSchema, type KubeClient } from '../../cluster/client';
import type { Handler } from '../../registry/types';
import type { PruneResult, SweepResult } from '../results';
import { mayBe } from '../arguments';
import { KINDS_HINT, namespacesSchema } from '../options';
import { createCleanup } from './cleanup';
import { OwnKeys } from './keys';
import { markChild, ownerOf, unmarkChild } from './marking';
import { OwnersCluster } from './owners-cluster';
import { prune } from './prune';
import type { Settings } from './settings';
import { SharedList } from './shared-list';
import { createSweep } from './sweep';
import { unmarkAll } from './unmark-all';

export interface DependentsOptions<T extends KubeObject = KubeObject> {
  /** Where the children are. */
  client: KubeClient;
  /** Where the owners are. Default: the client of the registry that this is registered in, or else `client`. */
  ownerClient?: KubeClient | undefined;
  /** The owners' kind. */
  owner: Resource;
  /** Every kind that a child may have. An `optional` one, such as an add-on's, need not be installed. */
  kinds: readonly (Resource & { optional?: boolean | undefined })[];
  /**
   * The only namespaces that children are in, so that a Role in each is enough. Cluster-scoped kinds are not
   * affected. Default: all.
   */
  namespaces?: readonly string[] | undefined;
  /**
   * Whether this owner's children outlive it. If so, `mark` returns them unmarked, and the handler and `prune`
   * unmark them in place of deleting them, which needs the verb `patch`.
   */
  retain?: ((owner: T) => boolean) | undefined;
}

export interface Dependents {
  /**
   * A copy of the child that names its owner, for you to store. Marking the child of an earlier owner of the
   * same name claims it. A child with only a `generateName` gets a name. Throws if the child is another owner's, or
   * if its kind is not in `kinds`.
   */
  mark: <C extends KubeObject>(owner: KubeObject, child: C) => C;
  /**
   * A handler that deletes the owner's children, and waits until they are gone. It does so whatever the
   * propagation policy: `--cascade=orphan` does not keep them. It leaves alone those of another
   * `createDependents` whose key the owner still holds. Register it directly, so that marks can name its key.
   */
  finalize: Handler<KubeObject>;
  /** A copy of the child without any owner's mark, for you to store. */
  unmark: <C extends KubeObject>(child: C) => C;
  /**
   * The owner that the child's mark names, as `loop.enqueue` takes it. Undefined if the mark is absent,
   * malformed, copied from another object or another kind of owner's. It makes no request, and never throws.
   */
  ownerOf: (child: KubeObject) => { namespace?: string; name: string; uid: string } | undefined;
  /**
   * Deletes the owner's children that are not in `keep`, unless the server's copy of the owner is newer than
   * this one, or is terminating. Like the handler, it leaves another `createDependents`' children alone.
   *
   * It rejects only on bad arguments, such as an entry without a kind or a name: in any other doubt the child is
   * kept, and `errors` says why. Under a loop, `signal` defaults to the loop's.
   *
   * @example
   * const { errors } = await dependents.prune(bucket, [secret]);
   */
  prune: (
    owner: KubeObject,
    keep: readonly AnyObject[],
    options?: { signal?: AbortSignal | undefined },
  ) => Promise<PruneResult>;
  /**
   * Deletes each child for which the server has just said that no owner of that name exists. In any doubt
   * the child is kept, and `errors` says why. An owner whose passed delete a loop is repairing, on the owners'
   * client, keeps its children. Once `signal` aborts no request starts. It never rejects.
   */
  sweep: (options?: {
    /** Only say what would go. The defaults of `minAgeMs` and `maxDeletes` do not apply then. */
    dryRun?: boolean | undefined;
    /**
     * Younger children are spared, since a restore may bring a child before its owner.
     * @default 3_600_000
     */
    minAgeMs?: number | undefined;
    /**
     * If more children than this would go, none does, and `errors` has one TOO_MANY_DELETES. It may be `Infinity`.
     * @default 20
     */
    maxDeletes?: number | undefined;
    signal?: AbortSignal | undefined;
  }) => Promise<SweepResult>;
  /**
   * Removes the marks of every owner of this kind, damaged and copied ones too, so that nothing deletes the
   * children. It is for an uninstall: stop the operator first. Repeat it until `errors` is empty. It never rejects.
   */
  unmarkAll: (options?: {
    dryRun?: boolean | undefined;
    signal?: AbortSignal | undefined;
  }) => Promise<{ unmarked: ObjectRef[]; errors: Error[] }>;
}

const optionsSchema = z.strictObject({
  client: clientSchema,
  ownerClient: z.optional(clientSchema),
  owner: resourceSchema,
  kinds: z.array(z.extend(resourceSchema, { optional: z.optional(z.boolean()) }), KINDS_HINT).check(
    z.minLength(1, KINDS_HINT),
    z.refine(
      (kinds) => kinds.every((kind, index) => !kinds.slice(0, index).some((other) => mayBe(other, kind))),
      'must name each kind once, in one API version',
    ),
  ),
  namespaces: namespacesSchema,
  retain: z.optional(functionSchema<(owner: KubeObject) => unknown>()),
});

/**
 * Ownership where owner references cannot go: across namespaces, and from a namespace to cluster scope.
 *
 * @example
 * const dependents = createDependents({ client, owner: BUCKET, kinds: [{ apiVersion: 'v1', kind: 'Secret' }] });
 * finalizers.register('storage.example.com/dependents', dependents);
 * await createSecret(dependents.mark(bucket, secret));
 */
export function createDependents<T extends KubeObject = KubeObject>(
  options: DependentsOptions<T>,
): Dependents {
  const { client, ownerClient, ...rest } = parseOptions(optionsSchema, options, 'createDependents');
  const [ownersCluster, keys] = [new OwnersCluster(client, ownerClient), new OwnKeys()];
  const settings: Settings = { api: apiOf(client), ownersCluster, keys, ...rest };
  const lists = settings.kinds.map((kind) => new SharedList(settings, kind, 'current'));
  return {
    mark: (owner, child) => markChild(settings, owner, child),
    unmark: unmarkChild,
    ownerOf: (child) => ownerOf(settings, child),
    finalize: whenRegistered(createCleanup(settings), (registered) => {
      ownersCluster.follow(registered);
      keys.add(registered);
    }),
    prune: (owner, keep, pruneOptions) => prune(settings, lists, owner, keep, pruneOptions),
    sweep: createSweep(settings),
    unmarkAll: (unmarkOptions) => unmarkAll(settings, unmarkOptions),
  };
}
