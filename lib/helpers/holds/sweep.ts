import * as z from 'zod/mini';
import { Fault, toFault } from '../../base/fault';
import { describeRef, groupOf, hasFinalizer, type ObjectRef, refTo, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions, signalSchema } from '../../base/validate';
import { listMetadata } from '../../cluster/list';
import { repairsOn } from '../../cluster/repairs';
import { type Holder, holdersAnnotation, readHolders } from '../../reporting/holds';
import type { HoldsSweepResult } from '../results';
import { IN_FLIGHT } from '../limits';
import { type Change, damaged } from './claims';
import { idOf, listedIn, readNeeds } from './needs';
import type { Settings } from './owners';

/** A listed object, with the claims of our kind of owner. A copied record has none. */
interface Found {
  ref: ObjectRef;
  holders: Holder[] | 'copied';
}

type Signal = AbortSignal | undefined;

const optionsSchema = z.strictObject({
  dryRun: z._default(z.boolean(), false),
  signal: z.optional(signalSchema),
});

export async function sweep(
  settings: Settings,
  options: unknown,
  ambient: Signal,
): Promise<HoldsSweepResult> {
  const released: ObjectRef[] = [];
  const errors = new Map<string, Fault>();
  const report = (err: unknown): void => void errors.set(toFault(err).message, toFault(err));
  try {
    const { dryRun, signal = ambient } = parseOptions(optionsSchema, options, 'sweep');
    // Throws for an unserved kind, which may only be misspelt, or served in another version.
    await settings.api.transport.serve(settings.owner, signal);
    // Claims first, owners after. The other way round, a new owner would look as if it were gone.
    const found: Found[] = [];
    for (const kind of settings.kinds) await survey(settings, kind, found, report, signal).catch(report);
    const census = once(() => listOwners(settings, signal));
    const gone = await findGone(settings, found, census, report, signal);
    await forEachBounded(found, IN_FLIGHT, async ({ ref, holders }) => {
      try {
        const changes: Change[] =
          holders === 'copied'
            ? [discard(ref, settings.key, await census())]
            : holders
                .filter(({ uid }) => gone.has(uid))
                .map(({ uid }) => ({ type: 'release', uid, below: Infinity }));
        if (!dryRun) await Promise.all(changes.map((change) => settings.objects.apply(ref, change, signal)));
        if (changes.length > 0) released.push(ref);
      } catch (err) {
        report(err);
      }
    });
  } catch (err) {
    report(err);
  }
  return { released, errors: [...errors.values()] };
}

async function survey(
  { api, owner, key, objects }: Settings,
  kind: Resource,
  found: Found[],
  report: (fault: Fault) => void,
  signal: Signal,
): Promise<void> {
  const prefix = idOf({ ...kind, name: '' }).slice(0, -1);
  const unconfirmed = new Set([...objects.sightings.keys()].filter((id) => id.startsWith(prefix)));
  for await (const object of listMetadata(api, kind, { signal })) {
    const ref = refTo(kind, object);
    const record = readHolders(object, kind.kind, key);
    const keyed = hasFinalizer(object, key);
    if (record.state === 'held') {
      const ours = record.holders.filter(
        (it) => it.kind === owner.kind && it.group === groupOf(owner.apiVersion),
      );
      found.push({ ref, holders: ours });
      const uids = new Set(record.holders.map(({ uid }) => uid));
      const believed = [...(objects.sightings.get(idOf(ref))?.holders.keys() ?? [])];
      if (keyed && believed.every((uid) => uids.has(uid))) unconfirmed.delete(idOf(ref));
    } else if (keyed && record.state === 'copied') found.push({ ref, holders: 'copied' });
    else if (keyed) report(damaged(ref, key));
  }
  // A repeated `hold` asks nothing, so this is where a forced key or a re-created object comes to light.
  for (const id of unconfirmed) objects.sightings.delete(id);
}

/** The uids of the owners that the server says are gone, and that no repair is cleaning up. A uid never comes back. */
async function findGone(
  { api, owner }: Settings,
  found: Found[],
  census: () => Promise<Census>,
  report: (err: unknown) => void,
  signal: Signal,
): Promise<Set<string>> {
  const claims = found.flatMap(({ holders }) => (holders === 'copied' ? [] : holders));
  const byUid = new Map(claims.map((holder) => [holder.uid, holder]));
  const gone = new Set<string>();
  await forEachBounded(byUid.values(), IN_FLIGHT, async ({ namespace, name, uid }) => {
    try {
      const exists =
        name === undefined
          ? (await census()).uids.has(uid)
          : await api.read(
              { ...owner, ...(namespace && { namespace }), name, uid },
              { metadataOnly: true, signal },
            );
      if (!exists) gone.add(uid);
    } catch (err) {
      report(err);
    }
  });
  for (const uid of repairsOn(api).values()) gone.delete(uid);
  return gone;
}

interface Census {
  uids: Set<string>;
  /** The ids of the objects that any owner lists. Undefined if some owner's record cannot be read. */
  needed: Set<string> | undefined;
}

async function listOwners({ api, owner, key }: Settings, signal: Signal): Promise<Census> {
  const census: Census = { uids: new Set(), needed: new Set() };
  for await (const object of listMetadata(api, owner, { signal })) {
    const ref = refTo(owner, object);
    census.uids.add(ref.uid);
    try {
      for (const need of listedIn(readNeeds(object, ref, key))) census.needed?.add(idOf(need));
    } catch {
      census.needed = undefined;
    }
  }
  return census;
}

/** Throws if the copy may have overwritten a real record, as a tool that mirrors annotations would. */
function discard(ref: ObjectRef, key: string, { needed }: Census): Change {
  if (needed && !needed.has(idOf(ref))) return { type: 'discard' };
  throw new Fault(
    'INVALID_HOLD',
    `Kept ${describeRef(ref)}: its annotation ${holdersAnnotation(key)} was copied from another object, and an ` +
      'owner may need this one too. Stop the tool that copies it; a later sweep frees it once no owner lists it.',
  );
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}
