import * as z from 'zod/mini';
import { Fault, isFault, toFault } from '../base/fault';
import { pointerTo } from '../base/json';
import { assertRemovable } from '../base/key';
import { hasFinalizer, type KubeObject, type ObjectRef, refTo, type Resource } from '../base/object';
import { forEachBounded } from '../base/pool';
import { NAMESPACE_NAME, parseOptions, resourceSchema, textSchema } from '../base/validate';
import type { Api } from '../cluster/api';
import { apiOf, clientSchema, type KubeClient } from '../cluster/client';
import { patchUntilSettled } from '../cluster/guarded';
import { type LastKey, lastKeySchema } from '../cluster/last-key';
import { listMetadata } from '../cluster/list';
import { type PatchOp, removeKeys } from '../cluster/patches';
import { IN_FLIGHT } from './limits';

export interface ReleaseOptions {
  client: KubeClient;
  resource: Resource;
  /** Exact names. They may lack a domain, but may not be the control plane's own. */
  keys: readonly string[];
  /** Default: every namespace. An error for a cluster-scoped kind. */
  namespace?: string | undefined;
  /** Only list the objects that have any of the keys, or a record of one. */
  dryRun?: boolean | undefined;
  /**
   * As for `createFinalizers`. `'update'` needs that verb, and reads the whole of a terminating object, a
   * Secret's data included, to remove its last key.
   * @default 'update'
   */
  lastKey?: 'patch' | 'update' | undefined;
}

export interface ReleaseResult {
  /** The objects that this call changed; on a dry run, those that it would change. */
  released: ObjectRef[];
  /** One for each object that could not be changed, and one if the list failed. Each has a `code`. */
  errors: Error[];
}

/** The annotations that this package stores for a key `K` are named by one of these, followed by `K`. */
const RECORDS = ['pending.', 'catch-up.', 'needs.', 'holders.'];
const PENDING_TEXT = /^(waiting|blocked|failed): /;

const KEYS_HINT = 'must be a list of at least one key';
const NAMESPACE_HINT = "must be a namespace's name; leave it out for every namespace";

const optionsSchema = z.strictObject({
  client: clientSchema,
  resource: resourceSchema,
  keys: z.array(z.string(KEYS_HINT), KEYS_HINT).check(z.minLength(1, KEYS_HINT)),
  namespace: z.optional(textSchema(NAMESPACE_NAME, NAMESPACE_HINT)),
  dryRun: z._default(z.boolean(), false),
  lastKey: lastKeySchema,
});

/**
 * Removes the named keys from every object of a kind, live or terminating, and **runs no handler**. Each key's
 * `pending.`, `catch-up.`, `needs.` and `holders.` annotations go too, even from objects that lack the key.
 *
 * Stop the operator first, or it adds them again. It carries on past one object's failure, and is safe to
 * repeat. It rejects only for malformed options, before any request.
 */
export async function releaseKeys(options: ReleaseOptions): Promise<ReleaseResult> {
  const { client, resource, keys, namespace, dryRun, lastKey } = parseOptions(
    optionsSchema,
    options,
    'releaseKeys',
  );
  keys.forEach(assertRemovable);
  const api = apiOf(client);
  const result: ReleaseResult = { released: [], errors: [] };
  try {
    const kind = await api.transport.serve(resource);
    if (namespace !== undefined && !kind.namespaced) {
      throw new Fault(
        'INVALID_OPTION',
        `releaseKeys: ${kind.kind} is cluster-scoped, so \`namespace\` cannot narrow it. Leave it out to ` +
          `release every ${kind.kind}.`,
      );
    }
    await forEachBounded(listMetadata(api, kind, { namespace }), IN_FLIGHT, async (object) => {
      if (removals(object, keys).length === 0) return;
      const ref = refTo(resource, object);
      try {
        if (dryRun || (await release(api, ref, object, keys, lastKey))) result.released.push(ref);
      } catch (err) {
        result.errors.push(toFault(err));
      }
    });
  } catch (err) {
    result.errors.push(toFault(err));
  }
  return result;
}

/** Whether a write of ours was stored. */
async function release(
  api: Api,
  ref: ObjectRef,
  listed: KubeObject,
  keys: string[],
  lastKey: LastKey,
): Promise<boolean> {
  const progress = { patched: false, last: listed };
  try {
    await patchUntilSettled(api, ref, listed, (object) => removals((progress.last = object), keys), {
      lastKey,
      metadataOnly: true,
      fieldManager: 'kube-finalizers',
      extras: (object) => (hasAny(object, keys) ? removeRecords(object, keys) : []),
      onPatched: () => (progress.patched = true),
    });
  } catch (err) {
    // A policy may freeze annotations. The keys have gone all the same, and the next run reports the records.
    if (!isFault(err, 'REJECTED') || !progress.patched || hasAny(progress.last, keys)) throw err;
  }
  return progress.patched;
}

function hasAny(object: KubeObject, keys: string[]): boolean {
  return keys.some((key) => hasFinalizer(object, key));
}

/** The keys first. Their records ride along with that patch, so that a refusal of them cannot keep a key. */
function removals(object: KubeObject, keys: string[]): PatchOp[] {
  return hasAny(object, keys) ? removeKeys(object, keys) : removeRecords(object, keys);
}

function removeRecords(object: KubeObject, keys: string[]): PatchOp[] {
  return Object.entries(object.metadata?.annotations ?? {})
    .filter(([name, text]) => keys.some((key) => isRecordOf(key, name, text)))
    .map(([name]) => ({ op: 'remove', path: pointerTo('/metadata/annotations', name) }));
}

function isRecordOf(key: string, name: string, text: string): boolean {
  if (key.includes('/')) return RECORDS.some((prefix) => name === prefix + key);
  // A name with no domain, such as `needs.backup`, may be the user's own. Such a key only ever gets a reason.
  return name === `pending.${key}` && PENDING_TEXT.test(text);
}
