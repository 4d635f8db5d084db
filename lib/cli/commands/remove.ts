import { describeRef, finalizersOf, isTerminating, refTo } from '../../base/object';
import { some } from '../../base/text';
import type { Target } from '../arguments';
import { assessKey, type Controller } from '../diagnosis/controller/verdict';
import { type Detailed, specKeysOf, withDetails } from '../diagnosis/details';
import { knownKey } from '../diagnosis/known-keys';
import { nodeNotes } from '../diagnosis/nodes';
import { ClusterReader } from '../diagnosis/reader';
import { bestReason, keysOf, summarize, summarizeKey, type Summary } from '../diagnosis/summary';
import { isKind } from '../kinds';
import { wrap } from '../layout';
import { type Found, notFound, openSession } from '../session';
import { columns, describeError, print, tell } from '../terminal';
import { checkSkippable, unrecorded } from './missing-key';
import { checkStrandsNothing, removeSpecKey } from './namespace-key';
import { checkWritable, KeyRemover, type Outcome, type RemoveFlags, tellCause } from './removal';
import { catchUpRisks, checkCanAsk, confirmRemoval, keyRows, type Preview } from './removal-question';
import { checkReason, RemovalRecord } from './removal-record';
import { readTarget, warnOfConversions } from './target';

const MISSING = {
  awaited: 'The object lacks this key. Later keys wait for it, and will then run without it.',
  unseen: 'The object lacks this key, and does not show that anything waits for it. Check its spelling.',
};

const LATER_CLEANUPS = 'Any cleanup that waited for this key starts at once, and may destroy data.';

export async function remove(target: Target, flags: RemoveFlags): Promise<void> {
  checkReason(flags);
  const session = await openSession(flags);
  const reader = new ClusterReader(session);
  const { address, object } = await readTarget(reader, target);
  if (!object) throw notFound(address);
  const found = { kind: address, object };
  const isHeld = keysOf(object).includes(flags.key);
  const inSpec = !isHeld && specKeysOf(found).includes(flags.key);
  if (inSpec) await checkStrandsNothing(reader, flags, object);
  const [detailed = found] = await withDetails(reader, [found]);
  const missing = !isHeld && !inSpec && checkSkippable(flags, detailed);
  checkCanAsk(flags);
  await warnOfConversions(reader);
  await checkWritable(session, [found], flags.key);
  const ref = refTo(found.kind, object);
  const controller =
    missing || knownKey(flags.key) ? undefined : await assessKey(reader, flags.key, [detailed]);
  const preview = await previewOf(reader, detailed, flags.key, controller);
  await confirmRemoval(flags, {
    preview: missing ? [...preview, ['Missing', MISSING[missing]]] : preview,
    controller,
    question: missing ? 'Skip it?' : 'Remove it?',
    proof: { what: "the object's name", text: ref.name },
  });

  try {
    const outcome = inSpec
      ? await removeSpecKey(reader, flags, ref, object)
      : await new KeyRemover(session, flags).remove(ref, object);
    print(wrap(describeOutcome(outcome, describeRef(ref), flags, Boolean(missing)), columns()));
    if (outcome === 'unrecorded') tell(`warning: ${unrecorded(flags.key)}`);
    const record = new RemovalRecord(session, flags, 1);
    if (outcome === 'removed' || outcome === 'unrecorded') await record.add(ref);
    await record.finish();
  } catch (err) {
    tell(`error: ${describeError(err, `remove the key from ${describeRef(ref)}`)}`);
    if (missing) tell(unrecorded(flags.key));
    await tellCause(reader, err);
    process.exitCode = 1;
  }
}

function describeOutcome(
  outcome: Outcome,
  name: string,
  { key, dryRun }: RemoveFlags,
  missing: boolean,
): string {
  if (outcome === 'gone') return `${name} is gone.`;
  if (outcome === 'not held') return `${name} no longer holds ${key}.`;
  if (missing && !dryRun)
    return `Recorded on ${name} that ${key} is skipped. Later keys no longer wait for it.`;
  return dryRun
    ? `Dry run: the server would remove ${key} from ${name}. Nothing was changed.`
    : `Removed ${key} from ${name}.`;
}

async function previewOf(
  reader: ClusterReader,
  found: Detailed,
  key: string,
  controller: Controller | undefined,
): Promise<Preview> {
  const summary = summarize(found);
  const own = summarizeKey(found.object, key);
  const facts = [own.caughtUp && 'caught up', own.manager && `added by ${own.manager}`]
    .filter(Boolean)
    .join(', ');
  return [
    ['Object', `${describeRef(summary)} (uid ${summary.uid}, context ${reader.session.context})`],
    ['Key', facts ? `${key} (${facts})` : key],
    ...keyRows(key, controller, bestReason(found.object, summary, key)),
    ['After', await whatRemains(reader, found, summary, key)],
  ];
}

async function whatRemains(
  reader: ClusterReader,
  { object }: Found,
  summary: Summary,
  key: string,
): Promise<string> {
  if (!isTerminating(object))
    return 'It is not being deleted, and a running controller may add the key again.';
  if (isKind(summary, 'Namespace')) return 'The namespace goes once it is empty and has no other key.';
  const others = some([...new Set(finalizersOf(object))].filter((held) => held !== key));
  const notes = (await nodeNotes(reader, summary)).map(({ message }) => `Also: ${message}.`);
  const last = `This is its last key${notes.length > 0 ? '' : ', so nothing here delays its deletion'}.`;
  return [
    others ? `It is still held by ${others}. ${LATER_CLEANUPS}` : last,
    ...catchUpRisks([object], key, 'it is'),
    ...notes,
  ].join(' ');
}
