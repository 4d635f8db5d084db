import { Fault } from '../../base/fault';
import { isTerminating } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { cut } from '../../base/text';
import type { Flags } from '../arguments';
import { Inquiry } from '../diagnosis/inquiry';
import { oldestFirst, summarize, type Summary, textAt } from '../diagnosis/summary';
import { deletableKinds, isKind, NAMESPACE, resolveType, typeName } from '../kinds';
import { age, table } from '../layout';
import { scan, warnOf } from '../scan';
import { commandLine, type Found, openSession, type Session } from '../session';
import { print, printJson, tell } from '../terminal';

const READS_AT_ONCE = 8;

interface Item extends Summary {
  stranded?: true;
}

export async function stuck(types: string[], flags: Flags & { allNamespaces?: boolean }): Promise<void> {
  const session = await openSession(flags);
  const { catalog } = session;
  const namespace = flags.allNamespaces ? undefined : session.namespace;
  const kinds =
    types.length > 0
      ? [...new Set(types.map((type) => resolveType(catalog, type)))]
      : deletableKinds(catalog).filter(({ namespaced }) => namespaced || !namespace);
  const { found, gaps } = await scan(session, kinds, namespace, isTerminating);
  if (gaps[0] && gaps.length === kinds.length && found.length === 0) {
    throw new Fault('REJECTED', `${kinds.length > 1 ? 'No kind could be listed. ' : ''}${gaps[0].message}`);
  }
  const inquiry = new Inquiry(session);
  const items = await itemsFor(inquiry, found);
  const errors = [...(types.length > 0 ? [] : catalog.gaps), ...gaps, ...inquiry.gaps];
  const scope = kinds.some(({ namespaced }) => namespaced) ? namespace : undefined;
  // A mistyped namespace holds nothing, which must not pass for good news.
  if (scope && items.length === 0 && (await inquiry.namespace(scope)) === null) {
    tell(`warning: Namespace ${scope} does not exist. Check -n, or look everywhere with -A.`);
  }
  if (flags.output) {
    printJson({ items, errors });
    return;
  }

  if (items.length > 0) print(table(rowsOf(items, !namespace)));
  else {
    const among = errors.length > 0 ? ' among the kinds that could be listed' : '';
    tell(
      `Nothing is terminating${scope ? ` in namespace ${scope}` : ''}${among}.${scope ? ' -A looks everywhere.' : ''}`,
    );
  }
  warnOf(errors);
  for (const name of new Set(items.flatMap((item) => (item.stranded && item.namespace) ?? []))) {
    tell(
      `warning: Namespace ${name} no longer exists, so its objects are stranded. ${seeWhy(session, name)}`,
    );
  }
  if (scope && isTerminating((await inquiry.namespace(scope)) ?? {})) {
    tell(`Namespace ${scope} is itself terminating. ${seeWhy(session, scope)}`);
  }
}

async function itemsFor(inquiry: Inquiry, all: readonly Found[]): Promise<Item[]> {
  const items: Item[] = [];
  await forEachBounded(all, READS_AT_ONCE, async ({ kind, object }) => {
    // A Namespace's main key is in its spec, which a metadata list leaves out.
    const whole =
      isKind(kind, 'Namespace') &&
      (await inquiry.get({ ...NAMESPACE, name: textAt(object, 'metadata', 'name') }));
    const item: Item = summarize({
      kind,
      object: whole && whole.metadata?.uid === object.metadata?.uid ? whole : object,
    });
    if (item.namespace && (await inquiry.namespace(item.namespace)) === null) item.stranded = true;
    items.push(item);
  });
  return items.sort(oldestFirst);
}

/** One row for each key, whole, so that grep finds an object by its key. */
function rowsOf(items: readonly Item[], withNamespace: boolean): string[][] {
  const rows = items.flatMap((item) => {
    const object = [
      item.namespace ?? '-',
      `${typeName(item)}/${item.name}`,
      age(item.deletionTimestamp ?? ''),
    ];
    if (item.finalizers.length === 0) return [[...object, '-', '-', '-']];
    return item.finalizers.map(({ key, manager, reason }) => [
      ...object,
      key,
      manager ?? '-',
      cut(reason ?? '-'),
    ]);
  });
  const header = ['NAMESPACE', 'NAME', 'AGE', 'KEY', 'MANAGER', 'REASON'];
  return [header, ...rows].map((row) => (withNamespace ? row : row.slice(1)));
}

function seeWhy(session: Session, namespace: string): string {
  return `See: ${commandLine(session, session.flags.program, 'why', `namespace/${namespace}`)}`;
}
