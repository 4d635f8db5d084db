import * as z from 'zod/mini';
import { Fault, toFault } from '../base/fault';
import { assertRemovable } from '../base/key';
import { hasFinalizer, type KubeObject, type ObjectRef, refTo, type Resource } from '../base/object';
import { forEachBounded } from '../base/pool';
import { NAMESPACE_NAME, parseOptions, resourceSchema, textSchema } from '../base/validate';
import type { Api } from '../cluster/api';
import { apiOf, clientSchema, type KubeClient } from '../cluster/client';
import { patchUntilSettled } from '../cluster/guarded';
import { listMetadata } from '../cluster/list';
import { removeKeys } from '../cluster/patches';
import { removeAnnotations } from '../reporting/annotations';
import { removeHolders } from '../reporting/holds';
import { IN_FLIGHT } from './limits';

export interface ReleaseOptions {
  client: KubeClient;
  resource: Resource;
  /** Exact names. They may lack a domain, but may not be the control plane's own. */
  keys: readonly string[];
  /** Default: every namespace. An error for a cluster-scoped kind. */
  namespace?: string | undefined;
  /** Only list the objects that hold any of the keys. */
  dryRun?: boolean | undefined;
}

export interface ReleaseResult {
  /** The objects that this call changed; on a dry run, those that it would change. */
  released: ObjectRef[];
  /** One for each object that still holds a key, and one if the list failed. Each has a `code`. */
  errors: Error[];
}

const KEYS_HINT = 'must be a list of at least one key';
const NAMESPACE_HINT = "must be a namespace's name; leave it out for every namespace";

const optionsSchema = z.strictObject({
  client: clientSchema,
  resource: resourceSchema,
  keys: z.array(z.string(KEYS_HINT), KEYS_HINT).check(z.minLength(1, KEYS_HINT)),
  namespace: z.optional(textSchema(NAMESPACE_NAME, NAMESPACE_HINT)),
  dryRun: z._default(z.boolean(), false),
});

/**
 * Removes the named keys from every object of a kind, live or terminating, and **runs no handler**. Stop
 * the operator first, or it adds them again. It carries on past one object's failure, and is safe to repeat.
 * It rejects only for malformed options, before any request.
 */
export async function releaseKeys(options: ReleaseOptions): Promise<ReleaseResult> {
  const { client, resource, keys, namespace, dryRun } = parseOptions(optionsSchema, options, 'releaseKeys');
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
      if (!keys.some((key) => hasFinalizer(object, key))) return;
      const ref = refTo(resource, object);
      try {
        if (dryRun || (await release(api, ref, object, keys))) result.released.push(ref);
      } catch (err) {
        result.errors.push(toFault(err));
      }
    });
  } catch (err) {
    result.errors.push(toFault(err));
  }
  return result;
}

/** Whether a patch of ours was stored. */
async function release(api: Api, ref: ObjectRef, listed: KubeObject, keys: string[]): Promise<boolean> {
  let patched = false;
  await patchUntilSettled(api, ref, listed, (object) => removeKeys(object, keys), {
    metadataOnly: true,
    fieldManager: 'kube-finalizers',
    extras: (object) => [...removeAnnotations(object, keys), ...removeHolders(object, keys)],
    onPatched: () => (patched = true),
  });
  return patched;
}
