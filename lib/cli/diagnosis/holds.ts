// A key that `createHolds` added waits for the owners that its annotation names.
import { groupOf, isTerminating, refTo } from '../../base/object';
import { type Holder, holdersAnnotation, readHolders } from '../../reporting/holds';
import { groupBy } from '../fields';
import { isKind } from '../kinds';
import { count } from '../layout';
import { removeCommand } from '../suggest';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import type { Causes, Note } from './notes';
import { describeHolders } from './summary';

/** Thousands of owners may share each of many objects. */
const MAX_FOLLOWED = 20;
const DEADLOCK =
  'a deadlock: a terminating namespace deletes its Pods before it touches anything else, and this Pod waits ' +
  'for an owner in that namespace. The owner has to be deleted by hand';

/** Undefined if the key is no hold. */
export async function holdersOf(
  inventory: Inventory,
  found: Detailed,
  key: string,
): Promise<Causes | undefined> {
  const { kind, object } = found;
  const record = readHolders(object, kind.kind, key);
  if (record.state === 'none') return undefined;
  if (record.state === 'damaged')
    return { blockers: [], notes: [{ message: `its annotation ${holdersAnnotation(key)} cannot be read` }] };
  const { catalog, flags } = inventory.reader.session;
  const free = {
    advice:
      "No recorded owner needs these any more. Run the operator's holds.sweep(), which also asks the owners. " +
      'Or remove the hold, and they go even if an owner that is missing from the record still uses them:',
    commands: [removeCommand(flags, refTo(kind, object), key)],
  };
  if (record.state === 'copied')
    return {
      blockers: [],
      notes: [{ message: 'a hold that was copied from another object', next: free }],
      isHold: true,
    };

  const owners: Detailed[] = [];
  const gone: Holder[] = [];
  const notes: Note[] = [];
  for (const holders of groupBy(record.holders, ({ group, kind }) => `${kind}.${group}`).values()) {
    const [first] = holders;
    const served = catalog.kinds.find(
      ({ apiVersion, kind }) => kind === first.kind && groupOf(apiVersion) === first.group,
    );
    const existing = served && (await inventory.instances(served));
    if (!existing || inventory.lacks(served)) {
      const why = served ? 'could not be listed' : 'the server does not serve';
      notes.push({ message: `held for ${describeHolders(holders)}, of a kind that ${why}` });
      continue;
    }
    for (const holder of holders) {
      const owner = existing.get(holder.uid);
      if (owner) owners.push(owner);
      else gone.push(holder);
    }
  }
  if (gone.length > 0) {
    const message = `held for ${describeHolders(gone)}, now gone`;
    notes.push(gone.length === record.holders.length ? { message, next: free } : { message });
  }
  if (owners.length > MAX_FOLLOWED)
    notes.push({
      message: `held for ${count(owners.length, 'owner')}, of which ${MAX_FOLLOWED} are followed`,
    });
  if (owners.some((owner) => isDeadlock(found, owner))) notes.push({ message: DEADLOCK });
  return { blockers: owners.slice(0, MAX_FOLLOWED), notes, manual: true, released: true, isHold: true };
}

/** Since Kubernetes 1.33, a namespace deletes nothing else until its Pods have gone. */
function isDeadlock({ kind, object, namespace }: Detailed, { object: owner }: Detailed): boolean {
  const isBeside = owner.metadata?.namespace === object.metadata?.namespace;
  return isKind(kind, 'Pod') && Boolean(namespace?.closed) && isBeside && !isTerminating(owner);
}
