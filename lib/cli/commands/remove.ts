import { Fault } from '../../base/fault';
import { describeRef, isTerminating, refTo } from '../../base/object';
import { quote, some } from '../../base/text';
import type { Target } from '../arguments';
import { assessKey, type Controller, describeController } from '../diagnosis/controller/verdict';
import { type Detailed, specKeysOf, withDetails } from '../diagnosis/details';
import { knownKey } from '../diagnosis/known-keys';
import { nodeNotes } from '../diagnosis/nodes';
import { ClusterReader } from '../diagnosis/reader';
import { bestReason, keysOf, summarize, summarizeKey, type Summary } from '../diagnosis/summary';
import { isKind } from '../kinds';
import { wrap } from '../layout';
import { type Found, notFound, openSession } from '../session';
import { whyCommand } from '../suggest';
import { columns, describeError, print, tell } from '../terminal';
import {
  forWriting,
  KeyRemover,
  NEVER_A_NAMESPACE,
  type Outcome,
  type RemoveFlags,
  tellCause,
} from './removal';
import { checkCanAsk, confirmRemoval, type Preview, riskOf, SKIPPED_IF_LATE } from './removal-question';
import { checkReason, RemovalRecord } from './removal-record';
import { readTarget, warnOfConversions } from './target';

export async function remove(target: Target, flags: RemoveFlags): Promise<void> {
  checkReason(flags);
  const session = await openSession(flags);
  const reader = new ClusterReader(session);
  const { address, object } = await readTarget(reader, target);
  if (!object) throw notFound(address);
  const found = { kind: address, object };
  if (!keysOf(object).includes(flags.key)) throw notHeld(flags, found);
  checkCanAsk(flags);
  await warnOfConversions(reader);
  const [detailed = found] = await withDetails(reader, [found]);
  const [{ kind } = found] = await forWriting(session, [found], flags.key);
  const ref = refTo(kind, object);
  const controller = knownKey(flags.key) ? undefined : await assessKey(reader, flags.key, [detailed]);
  await confirmRemoval(flags, {
    preview: await previewOf(reader, detailed, flags.key, controller),
    controller,
    question: 'Remove it?',
    proof: { what: "the object's name", text: ref.name },
  });

  try {
    const outcome = await new KeyRemover(session, flags).remove(ref, object);
    print(wrap(describeOutcome(outcome, describeRef(ref), flags), columns()));
    const record = new RemovalRecord(session, flags, 1);
    if (outcome === 'removed') await record.add(ref);
    await record.finish();
  } catch (err) {
    tell(`error: ${describeError(err, `remove the key from ${describeRef(ref)}`)}`);
    await tellCause(reader, err);
    process.exitCode = 1;
  }
}

function describeOutcome(outcome: Outcome, name: string, { key, dryRun }: RemoveFlags): string {
  if (outcome === 'gone') return `${name} is gone.`;
  if (outcome === 'not held') return `${name} no longer holds ${key}.`;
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
  const reason = bestReason(found.object, summary, key);
  const preview: Preview = [
    ['Object', `${describeRef(summary)} (uid ${summary.uid}, context ${reader.session.context})`],
    ['Key', facts ? `${key} (${facts})` : key],
  ];
  if (controller) preview.push(['Controller', describeController(controller)]);
  if (reason) preview.push(['Reason', reason]);
  return [...preview, ['Risk', riskOf(key)], ['After', await whatRemains(reader, found, summary, key)]];
}

async function whatRemains(
  reader: ClusterReader,
  { object }: Found,
  summary: Summary,
  key: string,
): Promise<string> {
  if (!isTerminating(object))
    return 'It is not being deleted, and a running controller may add the key again.';
  if (isKind(summary, 'Namespace')) return 'The namespace still waits until it is empty.';
  const others = summary.finalizers.filter((held) => held.key !== key);
  const listed = others.filter(({ caughtUp }) => !caughtUp);
  const notes = (await nodeNotes(reader, summary)).map(({ message }) => `Also: ${message}.`);
  const catchingUp = some(others.flatMap((held) => (held.caughtUp ? held.key : [])));
  let keys = `It is still held by ${some(listed.map((held) => held.key))}.`;
  if (listed.length === 0) {
    keys =
      notes.length > 0
        ? 'This is its last key.'
        : 'This is its last key, so nothing here delays its deletion.';
  }
  // A caught-up key runs only while a listed one holds the object.
  if (catchingUp) {
    keys +=
      listed.length === 0
        ? ` The cleanup for ${catchingUp} is skipped with it.`
        : ` The cleanup for ${catchingUp}, which it is catching up, ${SKIPPED_IF_LATE}`;
  }
  return [keys, ...notes].join(' ');
}

function notHeld(flags: RemoveFlags, found: Found): Fault {
  const ref = refTo(found.kind, found.object);
  const inSpec = specKeysOf(found);
  if (inSpec.includes(flags.key)) {
    return new Fault('INVALID_KEY', `${NEVER_A_NAMESPACE} See what holds it: ${whyCommand(flags, ref)}`);
  }
  const held = some([...keysOf(found.object), ...inSpec.map((key) => `${key} (in its spec)`)], 20);
  return new Fault(
    'INVALID_KEY',
    `${describeRef(ref)} does not hold ${quote(flags.key)}. ${held ? `Its keys are: ${held}.` : 'It has no keys.'}`,
  );
}
