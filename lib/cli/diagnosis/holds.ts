// A key that `createHolds` added waits for the owners that its annotation names.
import { describeRef, groupOf, refTo } from '../../base/object';
import { some } from '../../base/text';
import { type Holder, holdersAnnotation, readHolders } from '../../reporting/holds';
import { groupBy } from '../fields';
import { count } from '../layout';
import type { Found } from '../session';
import { removeCommand } from '../suggest';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import type { Causes, Note } from './notes';

/** Thousands of owners may share each of many objects. */
const MAX_FOLLOWED = 20;

export async function holdersOf(inventory: Inventory, { kind, object }: Found, key: string): Promise<Causes> {
  const record = readHolders(object, kind.kind, key);
  if (record.state === 'none') return { blockers: [] };
  if (record.state === 'damaged')
    return { blockers: [], notes: [{ message: `its annotation ${holdersAnnotation(key)} cannot be read` }] };
  const { catalog, flags } = inventory.reader.session;
  const free = {
    advice: "No owner needs these any more. Run the operator's holds.sweep(), or remove the hold:",
    commands: [removeCommand(flags, refTo(kind, object), key)],
  };
  if (record.state === 'copied')
    return { blockers: [], notes: [{ message: 'a hold that was copied from another object', next: free }] };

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
  if (owners.length > 0) {
    const shown = owners.length > MAX_FOLLOWED ? `, of which ${MAX_FOLLOWED} are followed` : '';
    notes.push({ message: `held for ${count(owners.length, 'owner')}${shown}` });
  }
  return { blockers: owners.slice(0, MAX_FOLLOWED), notes, manual: true, released: true };
}

function describeHolders(holders: readonly Holder[]): string {
  return some(
    holders.map(({ kind, namespace, name, uid }) => describeRef({ kind, namespace, name: name ?? uid })),
    3,
  );
}
