// What `stuck` prints: a row for each key of each object, or with --summary for each key.
import { assessKey, type Controller, describeController } from '../diagnosis/controller/verdict';
import type { Detailed } from '../diagnosis/details';
import { podWait } from '../diagnosis/nodes';
import type { ClusterReader } from '../diagnosis/reader';
import { bestReason, deleteTime, heldFor, type Summary } from '../diagnosis/summary';
import { groupBy } from '../fields';
import { isKind, typeName } from '../kinds';
import { age, fits, fitted, table, wrap } from '../layout';
import { pathName } from '../suggest';

export interface Listed {
  found: Detailed;
  item: Summary & { stranded?: true };
}

/** A row of `--summary`, and its JSON. */
export interface KeyTotal {
  key: string;
  objects: number;
  namespaces: number;
  types: string[];
  /** When the oldest of the objects was deleted. */
  oldest: string;
  controller: Controller;
  /** For a hold: whom the oldest of the objects is held for. */
  reason?: string;
}

/** The key on most objects first. `listed` comes oldest first. Pods that are shutting down do not count. */
export async function totalsByKey(
  reader: ClusterReader,
  listed: readonly Listed[],
  only?: string[],
): Promise<KeyTotal[]> {
  const holds = listed
    .filter(({ item }) => !item.shuttingDown)
    .flatMap((entry) => entry.item.finalizers.map(({ key }) => ({ ...entry, key })))
    .filter(({ key }) => only?.includes(key) ?? true);
  const totals = [...groupBy(holds, ({ key }) => key)].map(async ([key, group]): Promise<KeyTotal> => {
    const reason = heldFor(group[0].found, key);
    return {
      key,
      ...(reason && { reason }),
      objects: group.length,
      namespaces: new Set(group.flatMap(({ item }) => item.namespace ?? [])).size,
      types: [...new Set(group.map(({ item }) => typeName(item)))],
      oldest: deleteTime(group[0].item),
      controller: await assessKey(
        reader,
        key,
        group.map(({ found }) => found),
      ),
    };
  });
  return (await Promise.all(totals)).sort((a, b) => b.objects - a.objects);
}

export function keyTable(totals: readonly KeyTotal[], width: number): string[] {
  const rows = totals.map(({ key, objects, namespaces, oldest, controller, reason }) => [
    key,
    String(objects),
    String(namespaces),
    age(oldest),
    // A hold waits for its owners, and seldom for its controller.
    reason && controller.verdict === 'unknown' ? reason : describeController(controller),
  ]);
  const all = [['KEY', 'OBJECTS', 'NAMESPACES', 'OLDEST', 'CONTROLLER'], ...rows];
  if (fits(table(all), width)) return table(all);
  const [header = [], ...heads] = fitted(
    all.map((row) => row.slice(0, -1)),
    width,
  );
  return [
    ...header,
    ...rows.flatMap((row, at) => [
      ...(heads[at] ?? []),
      ...wrap(row.at(-1)?.replace(/^(?!held for)/, 'controller ') ?? '', width, '  ', '    '),
    ]),
  ];
}

/** Whole rows where they fit, so that grep finds an object by its key. Otherwise keys go under their object. */
export function objectTable(
  listed: readonly Listed[],
  withNamespace: boolean,
  width: number,
  only?: string[],
): string[] {
  const lead = (cells: string[]): string[] => (withNamespace ? cells : cells.slice(1));
  const header = lead(['NAMESPACE', 'NAME', 'AGE']);
  const objects = listed.map((entry) => ({
    cells: lead([entry.item.namespace ?? '-', pathName(entry.item), age(deleteTime(entry.item))]),
    keys: keyRows(entry, only),
  }));
  const wide = table([
    [...header, 'KEY', 'MANAGER', 'REASON'],
    ...objects.flatMap(({ cells, keys }) =>
      keys.map(({ key, manager, reason }) => [...cells, key ?? '-', manager ?? '-', reason ?? '-']),
    ),
  ]);
  if (fits(wide, width)) return wide;

  const [top = [], ...heads] = fitted([header, ...objects.map(({ cells }) => cells)], width);
  const below = ({ key, manager, reason }: KeyRow): string[] => {
    const name = key && key + (manager ? ` (added by ${manager})` : '');
    return wrap([name, reason].filter(Boolean).join(': ') || 'no key holds it', width, '  ', '    ');
  };
  return [...top, ...objects.flatMap(({ keys }, at) => [...(heads[at] ?? []), ...keys.flatMap(below)])];
}

interface KeyRow {
  key?: string;
  manager?: string | null;
  reason?: string | undefined;
}

function keyRows({ found, item }: Listed, only: string[] | undefined): KeyRow[] {
  const rows = item.finalizers
    .filter(({ key }) => only?.includes(key) ?? true)
    .map(({ key, manager, caughtUp }) => {
      const reason = bestReason(found.object, item, key);
      return { key, manager, reason: caughtUp ? ['caught up', reason].filter(Boolean).join('; ') : reason };
    });
  const wait = isKind(item, 'Pod') ? podWait(item) : undefined;
  return wait || rows.length === 0 ? [{ reason: wait }, ...rows] : rows;
}
