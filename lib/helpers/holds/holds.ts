import * as z from 'zod/mini';
import { currentSignal } from '../../base/host';
import { Fault } from '../../base/fault';
import { assertKey, assertRemovable, keyProblem } from '../../base/key';
import type { KubeObject, Resource } from '../../base/object';
import { type Registered, whenRegistered } from '../../base/registered';
import { quote } from '../../base/text';
import { parseOptions, resourceSchema } from '../../base/validate';
import { apiOf, clientSchema, type KubeClient } from '../../cluster/client';
import { lastKeySchema } from '../../cluster/last-key';
import type { Handler } from '../../registry/types';
import { KINDS_HINT, namespacesSchema } from '../options';
import type { HoldsSweepResult } from '../results';
import { holdersAnnotation } from '../../reporting/holds';
import { Calls } from './batches';
import { HeldObjects } from './held-objects';
import { Owners } from './owners';
import { sweep } from './sweep';
import { Warnings } from './warnings';
import { WhoNeeds } from './who-needs';

export interface HoldsOptions {
  client: KubeClient;
  /**
   * The owners' kind. It needs `get` and `patch`, since each owner lists what it holds in an annotation, and
   * `list`, so that a hold survives the loss of the held object's own annotation.
   */
  owner: Resource;
  /** Every kind that a needed object may have. Each needs `get`, `patch` and `update`, and `list` for `sweep`. */
  kinds: readonly Resource[];
  /** The finalizer key that needed objects get. Make one `createHolds`, with its own key, for each team and kind of owner. */
  key: string;
  /**
   * The only namespaces that owners and needed objects are in, so that a Role in each is enough. `hold` refuses
   * any other. Cluster-scoped kinds are not affected. Default: all.
   */
  namespaces?: readonly string[] | undefined;
  /**
   * As for `createFinalizers`. `'update'` needs that verb on `kinds`, and reads the whole object, a Secret's
   * data included, to remove its last key.
   * @default 'update'
   */
  lastKey?: 'patch' | 'update' | undefined;
}

export interface Holds {
  /**
   * Makes these objects, and no others, outlive the owner's cleanup. Call it in each reconcile, before you
   * create anything; a repeat with the same list makes no request. `namespace` defaults to the owner's.
   *
   * Rejects if an object is missing or newly terminating, if the owner is terminating, or if an out-of-date
   * copy of the owner asks for another list. What was held before stays held then.
   *
   * A new list is written to an annotation of the owner, which changes its resourceVersion.
   */
  hold: (
    owner: KubeObject,
    needs: readonly (Resource & { namespace?: string | undefined; name: string })[],
  ) => Promise<void>;
  /** A handler that lets go of the owner's holds. Register it `after` the keys that need them. */
  finalize: Handler<KubeObject>;
  /**
   * Frees the holds of owners that the server says are gone, as after a key was removed by force, and restores
   * holds that have been wiped. In any doubt the hold is kept, and `errors` says why. An owner whose cleanup a
   * loop is still running after it has gone, on the same client, keeps its holds. It never rejects.
   */
  sweep: (options?: {
    dryRun?: boolean | undefined;
    signal?: AbortSignal | undefined;
  }) => Promise<HoldsSweepResult>;
}

const optionsSchema = z.strictObject({
  client: clientSchema,
  owner: resourceSchema,
  kinds: z.array(resourceSchema, KINDS_HINT).check(z.minLength(1, KINDS_HINT)),
  key: z.string('must be a finalizer key, like "db.example.com/in-use"'),
  namespaces: namespacesSchema,
  lastKey: lastKeySchema,
});

/**
 * Keeps the objects that cleanup needs, such as a Secret with credentials, until that cleanup is done. It
 * works also when their namespace is deleted, and needs no watch on them.
 *
 * @example
 * const holds = createHolds({ client, owner: DATABASE, kinds: [SECRET], key: 'db.example.com/in-use' });
 * finalizers.register('db.example.com/credentials', holds, { after: ['db.example.com/drop'] });
 * await holds.hold(database, [{ ...SECRET, name: database.spec.secretName }]);
 */
export function createHolds(options: HoldsOptions): Holds {
  const { client, owner, kinds, key, namespaces, lastKey } = parseOptions(
    optionsSchema,
    options,
    'createHolds',
  );
  assertHoldKey(key);
  const scope = { api: apiOf(client), owner, kinds, key, namespaces };
  const writeOptions = { metadataOnly: true, fieldManager: 'kube-finalizers', lastKey };
  const [calls, warnings] = [new Calls(), new Warnings(key)];
  const whoNeeds = new WhoNeeds(scope, calls);
  const objects = new HeldObjects(scope, writeOptions, calls, whoNeeds, warnings);
  const settings = { ...scope, writeOptions, objects, whoNeeds, warnings };
  const owners = new Owners(settings);
  const finalize = (object: KubeObject, context?: { signal: AbortSignal }): Promise<void> =>
    calls.during(() => owners.finalize(object, context?.signal ?? currentSignal()));
  return {
    hold: (object, needs) => calls.during(() => owners.hold(object, needs, currentSignal())),
    finalize: whenRegistered(finalize, (registered) => claimKey(key, owners, registered)),
    sweep: (sweepOptions = {}) => sweep(settings, sweepOptions, currentSignal()),
  };
}

/** For each registry, the `createHolds` that has each hold's key. */
const claimedKeys = new WeakMap<object, Map<string, Owners>>();

/** An owner has one list for each key, so two that shared a key would release each other's objects. */
function claimKey(key: string, claimant: Owners, { registry }: Registered): void {
  const claimed = claimedKeys.get(registry) ?? new Map<string, Owners>();
  if ((claimed.get(key) ?? claimant) !== claimant) {
    throw new Fault(
      'DUPLICATE_KEY',
      `Another createHolds in this registry has the key ${key}, and each would release what the other holds. ` +
        'Give each its own `key`.',
      { key },
    );
  }
  claimedKeys.set(registry, claimed.set(key, claimant));
}

function assertHoldKey(key: string): void {
  assertKey(key, 'required');
  assertRemovable(key);
  if (!keyProblem(holdersAnnotation(key))) return;
  throw new Fault(
    'INVALID_KEY',
    `${quote(key)} is too long for a hold, whose annotation is named "holders.<key>". Shorten its domain.`,
    { key },
  );
}
