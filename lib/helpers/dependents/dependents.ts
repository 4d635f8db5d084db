import * as v from 'valibot';
import type { KubeObject, Resource } from '../../base/object';
import { parseOptions, resourceSchema } from '../../base/validate';
import { apiOf, clientSchema, type KubeClient } from '../../cluster/client';
import type { Handler } from '../../registry/types';
import { cascade } from './cascade';
import { type Family, markChild, mayBe } from './family';
import { sweep, type SweepResult } from './sweep';

export interface DependentsOptions {
  client: KubeClient;
  /** The owners' kind. */
  owner: Resource;
  /** Every kind that a child may have. Each is listed in all namespaces. */
  kinds: readonly Resource[];
}

export interface Dependents {
  /**
   * A copy of the child that names its owner, for you to store. Marking the child of an earlier owner of the
   * same name claims it. Throws if the child is another owner's, or if its kind is not in `kinds`.
   */
  mark: <C extends KubeObject>(owner: KubeObject, child: C) => C;
  /**
   * A handler that deletes the owner's children, and waits until they are gone. It does so whatever the
   * propagation policy: `--cascade=orphan` does not keep them.
   */
  finalize: Handler<KubeObject>;
  /**
   * Deletes each child for which the server has just said that no owner of that name exists. In any doubt
   * the child is kept, and `errors` says why. It never rejects.
   */
  sweep: (options?: { dryRun?: boolean | undefined }) => Promise<SweepResult>;
}

const KINDS_HINT = 'must be a list of at least one { apiVersion, kind }';

const optionsSchema = v.strictObject({
  client: clientSchema,
  owner: resourceSchema,
  kinds: v.pipe(
    v.array(resourceSchema, KINDS_HINT),
    v.nonEmpty(KINDS_HINT),
    v.check(
      (kinds) => kinds.every((kind, index) => !kinds.slice(0, index).some((other) => mayBe(other, kind))),
      'must name each kind once, in one API version',
    ),
  ),
});

/**
 * Ownership where owner references cannot go: across namespaces, and from a namespace to cluster scope.
 *
 * @example
 * const dependents = createDependents({ client, owner: BUCKET, kinds: [{ apiVersion: 'v1', kind: 'Secret' }] });
 * finalizers.register('storage.example.com/dependents', dependents);
 * await createSecret(dependents.mark(bucket, secret));
 */
export function createDependents(options: DependentsOptions): Dependents {
  const { client, owner, kinds } = parseOptions(optionsSchema, options, 'createDependents');
  const family: Family = { api: apiOf(client), owner, kinds };
  return {
    mark: (object, child) => markChild(family, object, child),
    finalize: (object, context?: { signal: AbortSignal }) => cascade(family, object, context?.signal),
    sweep: (sweepOptions) => sweep(family, sweepOptions),
  };
}
