import { Fault, toFault } from '../../base/fault';
import { describeRef, isTerminating, type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { some } from '../../base/text';
import type { ScopeFlags } from '../arguments';
import { assessKey } from '../diagnosis/controller/verdict';
import { withDetails } from '../diagnosis/details';
import { knownKey, NAMESPACE_KEY } from '../diagnosis/known-keys';
import { ClusterReader } from '../diagnosis/reader';
import { bestReason, keysOf, summarize } from '../diagnosis/summary';
import { groupBy } from '../fields';
import { isKind, NAMESPACE, pluralName, resolveType } from '../kinds';
import { count, wrap } from '../layout';
import { explainGap, listOptions, scan } from '../scan';
import { type Found, openSession, type Session } from '../session';
import { columns, describeError, print, printAside, showProgress, tell } from '../terminal';
import { awaitedKeys, unrecorded } from './missing-key';
import {
  FATAL,
  checkWritable,
  isLastKey,
  KeyRemover,
  NEVER_A_NAMESPACE,
  type RemoveFlags,
  tellCause,
} from './removal';
import { catchUpRisks, checkCanAsk, confirmRemoval, keyRows, type Preview } from './removal-question';
import { checkReason, RemovalRecord } from './removal-record';
import { warnOfConversions } from './target';
import { withWholeCopies } from './whole-copies';

const WRITES_AT_ONCE = 32;
/** So many objects' reasons are read for the preview. */
const SAMPLE = 5;

export interface RemoveAllFlags extends RemoveFlags, ScopeFlags {
  all?: boolean;
  includeLive?: boolean;
}

interface Failure {
  ref: ObjectRef;
  /** Absent if it was not tried. */
  err?: unknown;
}

export async function removeAll(types: string[], flags: RemoveAllFlags): Promise<void> {
  const { key, dryRun, includeLive } = flags;
  checkReason(flags);
  const session = await openSession(flags);
  const reader = new ClusterReader(session);
  const { holding, listed, namespace } = await findHolding(reader, types, flags);
  // The list is fixed here. An object that comes later, or is deleted later, was not confirmed.
  const chosen = includeLive ? holding : holding.filter(({ object }) => isTerminating(object));
  const spared = holding.length - chosen.length;
  const sparedNote =
    spared > 0 ? `Left alone: ${count(spared, 'live object')} with this key (see --include-live).` : '';
  if (chosen.length === 0) {
    tell(`${noneHolds(flags, namespace)} ${sparedNote}`.trim());
    return;
  }
  checkCanAsk(flags);
  await checkWritable(session, chosen, key);
  const sample = await withDetails(reader, chosen.slice(0, SAMPLE));
  const reason = sample.map((found) => bestReason(found.object, summarize(found), key)).find(Boolean);
  const controller = knownKey(key) ? undefined : await assessKey(reader, key, chosen);
  await confirmRemoval(flags, {
    preview: [
      ...describeObjects(session, chosen),
      ['Key', key],
      ...keyRows(key, controller, reason && `for one of them: ${reason}`),
      ['After', `${whatFollows(chosen, key)} ${sparedNote}`.trim()],
    ],
    controller,
    question: `Remove it from ${count(chosen.length, 'object')}?`,
    proof: { what: 'the number of objects', text: String(chosen.length) },
  });

  const record = new RemovalRecord(session, flags, chosen.length);
  const { removed, failures } = await removeEach(session, chosen, listed, flags, record);
  const overtaken = chosen.length - removed - failures.length;
  const result = `${key} from ${count(removed, 'object')}.${overtaken > 0 ? ` ${overtaken} had lost it or gone already.` : ''}`;
  print(
    wrap(
      dryRun ? `Dry run: the server would remove ${result} Nothing was changed.` : `Removed ${result}`,
      columns(),
    ),
  );
  await record.finish();
  if (failures.length > 0) await reportFailures(reader, failures);
}

async function findHolding(
  reader: ClusterReader,
  types: string[],
  flags: RemoveAllFlags,
): Promise<{ holding: Found[]; listed: number; namespace: string | undefined }> {
  const { session } = reader;
  const kinds = [...new Set(types.map((type) => resolveType(session.catalog, type)))];
  const clusterScoped = kinds.find(({ namespaced }) => !namespaced);
  if (clusterScoped && flags.namespace)
    throw new Fault(
      'INVALID_OPTION',
      `${pluralName(clusterScoped)} are in no namespace, so -n would not limit the removal. Leave it out.`,
    );
  if (flags.key === NAMESPACE_KEY && kinds.some((kind) => isKind(kind, 'Namespace')))
    throw new Fault('INVALID_KEY', NEVER_A_NAMESPACE);

  const scope = listOptions(session, flags);
  const namespace = kinds.some(({ namespaced }) => namespaced) ? scope.namespace : undefined;
  const keep = (object: KubeObject): boolean =>
    keysOf(object).includes(flags.key) || awaitedKeys({ object }).includes(flags.key);
  const { found, gaps, listed } = await scan(session, kinds, { ...scope, keep });
  await warnOfConversions(reader);
  // An uninstall hook must not succeed on half a list.
  if (gaps[0]) throw new Fault('REJECTED', `${explainGap(gaps[0], flags.selector)} Nothing was changed.`);
  if (found.length === 0 && namespace && (await reader.get({ ...NAMESPACE, name: namespace }, true)) === null)
    tell(`warning: Namespace ${namespace} does not exist. Check -n, or look everywhere with -A.`);
  return { holding: found, listed, namespace };
}

function describeObjects({ context }: Session, chosen: Found[]): Preview {
  const refs = chosen.map(({ kind, object }) => refTo(kind, object));
  const kinds = [...groupBy(refs, ({ kind }) => kind)].map(
    ([kind, { length }]) => `${length} of kind ${kind}`,
  );
  const namespaces = [...new Set(refs.flatMap(({ namespace }) => namespace ?? []))];
  const where = namespaces.length > 0 ? ` in ${count(namespaces.length, 'namespace')}` : '';
  const names = refs.map(({ namespace, name }) => (namespace ? `${namespace}/${name}` : name));
  return [
    ['Objects', `${kinds.join(', ')}${where} (context ${context})`],
    ['', some(names, SAMPLE)],
  ];
}

function whatFollows(chosen: Found[], key: string): string {
  const objects = chosen.map(({ object }) => object);
  const live = objects.filter((object) => !isTerminating(object)).length;
  const freed = objects.filter((object) => isLastKey(object, key));
  return [
    live < objects.length && `It is the last key of ${count(freed.length, 'terminating object')}.`,
    ...catchUpRisks(objects, key, 'some are'),
    live > 0 &&
      `It also goes from ${count(live, 'LIVE object')}, where a running controller may add it again.`,
  ]
    .filter(Boolean)
    .join(' ');
}

async function removeEach(
  session: Session,
  chosen: Found[],
  listed: number,
  flags: RemoveAllFlags,
  record: RemovalRecord,
): Promise<{ removed: number; failures: Failure[] }> {
  const remover = new KeyRemover(session, flags);
  const failures: Failure[] = [];
  let [done, removed, unmarked, fatal] = [0, 0, 0, false];
  const copies = withWholeCopies(session, chosen, listOptions(session, flags), listed);
  await forEachBounded(copies, WRITES_AT_ONCE, async ({ kind, object, whole }) => {
    const ref = refTo(kind, object);
    try {
      if (fatal) failures.push({ ref });
      const outcome = !fatal && (await remover.remove(ref, object, whole));
      if (outcome === 'removed' || outcome === 'unrecorded') {
        removed++;
        if (outcome === 'unrecorded') unmarked++;
        await record.add(ref);
      }
    } catch (err) {
      failures.push({ ref, err });
      fatal ||= FATAL.has(toFault(err).code);
    }
    showProgress(
      `Done ${++done} of ${chosen.length}${failures.length > 0 ? `, ${failures.length} failed` : ''}`,
    );
  });
  showProgress('');
  if (unmarked > 0) tell(`warning: On ${count(unmarked, 'object')}: ${unrecorded(flags.key)}`);
  return { removed, failures };
}

/** Every object that failed, under its cause. Hundreds may share one. */
async function reportFailures(reader: ClusterReader, failures: Failure[]): Promise<void> {
  process.exitCode = 1;
  const causeOf = ({ err }: Failure): string => {
    if (!err) return 'not tried';
    const { code, details, message } = toFault(err);
    return details ? JSON.stringify([code, details.problem, details.serverMessage, details.fix]) : message;
  };
  tell(
    `error: The key was not removed from ${count(failures.length, 'object')}. Running this again is safe.`,
  );
  for (const group of groupBy(failures, causeOf).values()) {
    const [{ ref, err }] = group;
    const why = err ? describeError(err, `remove the key from ${describeRef(ref)}`) : 'Not tried after that:';
    tell(`- ${why}`);
    printAside(group.map((failure) => `    ${describeRef(failure.ref)}`));
    await tellCause(reader, err);
  }
}

function noneHolds({ key, includeLive, selector }: RemoveAllFlags, namespace: string | undefined): string {
  const labels = selector ? ` with the labels ${selector}` : '';
  const where = namespace ? ` in namespace ${namespace}. -A looks everywhere` : '';
  return `No ${includeLive ? '' : 'terminating '}object of that type${labels} holds ${key}${where}.`;
}
