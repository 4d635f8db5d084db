import { Fault } from '../../base/fault';
import { deletedAt, isTerminating, type KubeObject } from '../../base/object';
import type { Flags, ScopeFlags } from '../arguments';
import { conversionNotes } from '../diagnosis/apis';
import { describeController } from '../diagnosis/controller/verdict';
import { withDetails } from '../diagnosis/details';
import { ClusterReader } from '../diagnosis/reader';
import { isShuttingDown, keysOf, oldestFirst, summarize } from '../diagnosis/summary';
import { deletableKinds, isKind, NAMESPACE, resolveType } from '../kinds';
import { count } from '../layout';
import { explainGap, listOptions, noteUnchecked, scan, warnOf } from '../scan';
import { type Found, openSession } from '../session';
import { pathName, whyCommand } from '../suggest';
import { columns, print, printJson, tell } from '../terminal';
import { type KeyTotal, keyTable, type Listed, objectTable, totalsByKey } from './stuck-tables';
import { warnOfConversions } from './target';

const FOUND_EXIT_CODE = 3;

interface StuckFlags extends Flags, ScopeFlags {
  output?: 'json' | 'name';
  key?: string[];
  olderThan?: number;
  summary?: boolean;
  exitCode?: boolean;
}

export async function stuck(types: string[], flags: StuckFlags): Promise<void> {
  const session = await openSession(flags);
  const { catalog } = session;
  const options = listOptions(session, flags);
  const { namespace } = options;
  const kinds =
    types.length > 0
      ? [...new Set(types.map((type) => resolveType(catalog, type)))]
      : deletableKinds(catalog).filter(({ namespaced }) => namespaced || !namespace);
  const reader = new ClusterReader(session);
  const { found, gaps } = await scan(session, kinds, { ...options, keep: isTerminating });
  if (gaps[0] && gaps.length === kinds.length && found.length === 0) {
    await warnOfConversions(reader);
    const lead = kinds.length > 1 ? 'No kind could be listed. ' : '';
    throw new Fault('REJECTED', lead + explainGap(gaps[0], flags.selector));
  }
  const listed = await select(reader, found, flags);
  // A Namespace that cannot be read whole hides its main key, which is more than detail.
  const hasNamespaces = found.some(({ kind }) => isKind(kind, 'Namespace'));
  const hiding = hasNamespaces ? reader.unchecked.filter(({ kind }) => kind === NAMESPACE.kind) : [];
  const errors = [...(types.length > 0 ? [] : catalog.gaps), ...gaps, ...hiding];
  if (flags.exitCode && listed.some(({ item }) => !item.shuttingDown)) process.exitCode = FOUND_EXIT_CODE;

  const scope = kinds.some(({ namespaced }) => namespaced) ? namespace : undefined;
  const own = scope ? await reader.get({ ...NAMESPACE, name: scope }, true) : undefined;
  // A mistyped namespace holds nothing, which must not pass for good news.
  if (own === null && listed.length === 0)
    tell(`warning: Namespace ${scope ?? ''} does not exist. Check -n, or look everywhere with -A.`);

  const totals = flags.summary || !flags.output ? await totalsByKey(reader, listed, flags.key) : [];
  // With nothing to show, a failed look-up has cost no detail.
  const unchecked = listed.length > 0 ? reader.unchecked.filter((gap) => !hiding.includes(gap)) : [];
  if (flags.output === 'json') {
    const notes = await conversionNotes(reader);
    const result = flags.summary ? { keys: totals } : { items: listed.map(({ item }) => item) };
    printJson({
      ...result,
      errors,
      ...(notes.length > 0 && { notes }),
      ...(unchecked.length > 0 && { unchecked }),
    });
    return;
  }

  if (flags.output === 'name') print(listed.map(({ item }) => pathName(item)));
  else if (listed.length === 0) tell(nothingFound(flags, scope, errors.length > 0));
  else
    print(
      flags.summary ? keyTable(totals, columns()) : objectTable(listed, !namespace, columns(), flags.key),
    );
  warnOf(errors);
  await warnOfConversions(reader);
  if (!flags.summary) warnOfControllers(totals);
  const seeWhy = (name: string): string[] => [whyCommand(flags, { ...NAMESPACE, name })];
  for (const name of new Set(listed.flatMap(({ item }) => (item.stranded && item.namespace) ?? [])))
    tell(`warning: Namespace ${name} no longer exists, so its objects are stranded. See:`, seeWhy(name));
  if (scope && own && isTerminating(own))
    tell(`Namespace ${scope} is itself terminating. See:`, seeWhy(scope));
  noteUnchecked(unchecked);
}

async function select(
  reader: ClusterReader,
  all: Found[],
  { key: keys, olderThan }: StuckFlags,
): Promise<Listed[]> {
  const wanted = (held: readonly string[]): boolean => !keys || keys.some((key) => held.includes(key));
  // A Namespace's main key is in its spec, which only the details show.
  const candidates = all.filter(
    ({ kind, object }) =>
      isOldEnough(object, olderThan) && (isKind(kind, 'Namespace') || wanted(keysOf(object))),
  );
  return (await withDetails(reader, candidates))
    .map((found): Listed => ({
      found,
      item: { ...summarize(found), ...(found.namespace === null && { stranded: true }) },
    }))
    .filter(({ item }) => wanted(item.finalizers.map(({ key }) => key)))
    .sort((a, b) => oldestFirst(a.item, b.item));
}

function isOldEnough(object: KubeObject, olderThan: number | undefined): boolean {
  if (olderThan === undefined) return true;
  return !isShuttingDown(object) && Math.max(0, Date.now() - deletedAt(object)) >= olderThan;
}

function nothingFound(
  { key, olderThan, selector }: StuckFlags,
  scope: string | undefined,
  partial: boolean,
): string {
  const what = (key ?? olderThan ?? selector) === undefined ? 'Nothing' : 'Nothing that matches';
  const among = partial ? ' among the kinds that could be listed' : '';
  return `${what} is terminating${scope ? ` in namespace ${scope}` : ''}${among}.${scope ? ' -A looks everywhere.' : ''}`;
}

/** A reason in the table may be the last word of a controller that has since died. */
function warnOfControllers(totals: readonly KeyTotal[]): void {
  for (const { key, objects, controller } of totals) {
    if (controller.verdict === 'down' || controller.verdict === 'absent')
      tell(
        `warning: ${key} holds ${count(objects, 'object')}, and its controller is ${describeController(controller)}.`,
      );
  }
}
