// Finds leaks: resources outside the cluster whose owner is gone.
import * as z from 'zod/mini';
import { ignoreRejection } from '../base/callback';
import { currentSignal } from '../base/host';
import { outlineOf, SEE_LOG } from '../base/describe-error';
import { Fault, toFault } from '../base/fault';
import { isRecord } from '../base/json';
import type { ObjectMeta, Resource } from '../base/object';
import { functionSchema, NAMESPACE_NAME, parseOptions, resourceSchema, signalSchema } from '../base/validate';
import type { Api } from '../cluster/api';
import { apiOf, clientSchema, type KubeClient } from '../cluster/client';
import { listPages } from '../cluster/list';
import { repairsOn } from '../cluster/repairs';
import type { RestMapping } from '../cluster/transport';

/** The owner that a resource names. */
interface Tag {
  /** The resource's place in `resources`. */
  index: number;
  namespace: string | undefined;
  name: string;
  uid: string;
}

/** Why a resource cannot be judged. `problem` ends the sentence "`ownerOf` …". */
interface Doubt {
  problem: string;
  cause?: unknown;
}

/** One mistake in `ownerOf` can affect every resource, and each error takes kilobytes. */
const MAX_ERRORS = 100;

const optionsSchema = z.strictObject({
  client: clientSchema,
  owner: resourceSchema,
  resources: z.custom<readonly unknown[]>(Array.isArray, 'must be an array; await your list first'),
  ownerOf: functionSchema<unknown>(),
  signal: z.optional(signalSchema),
});

/**
 * Says which of your external resources have lost their owner. It deletes nothing, and makes one paged list of
 * the owners. In any doubt a resource is no orphan, and `errors` says why. It rejects only for malformed options.
 *
 * @example
 * const { orphans } = await findOrphans({ client, owner: DATABASE, resources: volumes, ownerOf: (v) => v.tags });
 */
export async function findOrphans<R>(options: {
  client: KubeClient;
  /** The owners' kind. It needs the verb `list` in every namespace. */
  owner: Resource;
  /** What you have just listed outside the cluster. List only what belongs to this cluster. */
  resources: readonly R[];
  /** The owner that a resource's tags name, or undefined if it has none. It may not be async. */
  ownerOf(resource: R): { namespace?: string | undefined; name: string; uid: string } | undefined;
  /** Under a loop, it defaults to the loop's. */
  signal?: AbortSignal | undefined;
}): Promise<{
  /** The resources whose owner is gone, and no other object has its name. */
  orphans: R[];
  /** The resources whose owner is gone, but another object has its name, as after a restore. */
  unclaimed: R[];
  /** Why other resources could not be judged. Each has a `code`. After 100 resources, one error counts the rest. */
  errors: Error[];
}> {
  const { client, owner, signal = currentSignal() } = parseOptions(optionsSchema, options, 'findOrphans');
  const result = { orphans: [] as R[], unclaimed: [] as R[], errors: [] as Error[] };
  let unjudged = 0;
  const skip = (index: number, doubt: Doubt): void => {
    if (++unjudged <= MAX_ERRORS) result.errors.push(notJudged(index, doubt));
  };

  // Resources first, owners after. One that joins the caller's array later may be newer than the list of owners.
  const resources = [...options.resources];
  const tags: Tag[] = [];
  const ask = (index: number): unknown => options.ownerOf(resources[index] as R);
  for (let index = 0; index < resources.length; index++) {
    const tag = readTag(ask, index);
    if (tag && 'problem' in tag) skip(index, tag);
    else if (tag) tags.push(tag);
  }

  async function judge(): Promise<void> {
    const api = apiOf(client);
    const kind = await api.transport.serve(owner, signal);
    const { uids, names } = await listOwners(api, kind, signal);
    for (const tag of tags) {
      if (uids.has(tag.uid)) continue;
      if (kind.namespaced !== Boolean(tag.namespace)) skip(tag.index, wrongScope(kind));
      else (names.has(nameOf(tag)) ? result.unclaimed : result.orphans).push(resources[tag.index] as R);
    }
  }
  if (tags.length > 0) await judge().catch((err: unknown) => result.errors.push(toFault(err)));
  if (unjudged > MAX_ERRORS) {
    const message = `findOrphans could not judge ${unjudged - MAX_ERRORS} more resources. Mend \`ownerOf\`.`;
    result.errors.push(new Fault('INVALID_ANSWER', message));
  }
  return result;
}

/** The uids that keep their resources, and the names that are in use. */
async function listOwners(
  api: Api,
  kind: RestMapping,
  signal: AbortSignal | undefined,
): Promise<{ uids: Set<string | undefined>; names: Set<string> }> {
  // An owner under repair is gone, but its handlers are still to run. A repair may end or begin during the list.
  const uids = new Set<string | undefined>(repairsOn(api).values());
  const names = new Set<string>();
  for await (const { items } of listPages(api, kind, { metadataOnly: true, oneSnapshot: true, signal })) {
    for (const { metadata = {} } of items) {
      uids.add(metadata.uid);
      names.add(nameOf(metadata));
    }
  }
  for (const uid of repairsOn(api).values()) uids.add(uid);
  return { uids, names };
}

function nameOf({ namespace = '', name = '' }: ObjectMeta): string {
  return `${namespace}/${name}`;
}

/** The messages never show the answer, which may be any part of the resource. */
function readTag(ask: (index: number) => unknown, index: number): Tag | Doubt | undefined {
  try {
    const answer = ask(index);
    if (answer === undefined) return undefined;
    if (!isRecord(answer)) return unclear('something other than an object');
    if (typeof answer.then === 'function') {
      ignoreRejection(answer);
      return { problem: 'gave a promise. Fetch the tags first, and do not make it async.' };
    }
    const { namespace = '', name, uid } = answer;
    if (typeof uid !== 'string' || !/^\S+$/.test(uid)) return unclear('no usable `uid`');
    if (typeof name !== 'string' || !/^[^/%]+$/.test(name)) return unclear('no usable `name`');
    if (typeof namespace !== 'string' || (namespace && !NAMESPACE_NAME.test(namespace)))
      return unclear('no usable `namespace`');
    return { index, namespace: namespace || undefined, name, uid };
  } catch (cause) {
    return { problem: `threw: ${outlineOf(cause).replace(SEE_LOG, '')}. The rest is in \`cause\`.`, cause };
  }
}

function unclear(answer: string): Doubt {
  return { problem: `gave ${answer}. Return { namespace, name, uid }, or undefined if it has no owner.` };
}

function wrongScope({ kind, namespaced }: RestMapping): Doubt {
  const problem = namespaced
    ? `gave no namespace, but ${kind} is namespaced. Return the owner's namespace too`
    : `gave a namespace, but ${kind} is cluster-scoped. Leave the namespace out`;
  return { problem: `${problem}, or undefined if the owner is of another kind.` };
}

function notJudged(index: number, { problem, ...context }: Doubt): Fault {
  const message = `findOrphans could not judge resources[${index}]: \`ownerOf\` ${problem}`;
  return new Fault('INVALID_ANSWER', message, context);
}
