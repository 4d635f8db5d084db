import { Fault } from '../../base/fault';
import {
  describeRef,
  finalizersOf,
  hasFinalizer,
  isTerminating,
  type KubeObject,
  type ObjectRef,
  refTo,
} from '../../base/object';
import { cut, quote, some } from '../../base/text';
import { patchUntilSettled } from '../../cluster/guarded';
import { removeKeys } from '../../cluster/patches';
import { removeAnnotations } from '../../reporting/annotations';
import type { Flags, Target } from '../arguments';
import { knownKey, NAMESPACE_KEY } from '../diagnosis/known-keys';
import { summarizeKey } from '../diagnosis/summary';
import { isKind } from '../kinds';
import { addressOf, commandLine, notFound, openSession, type Session, wordsFor } from '../session';
import { confirm, print, tell } from '../terminal';

interface RemoveFlags extends Flags {
  key: string;
  yes?: boolean;
  dryRun?: boolean;
}

export async function remove(target: Target, flags: RemoveFlags): Promise<void> {
  const { key, yes, dryRun } = flags;
  const session = await openSession(flags);
  const address = addressOf(session, target);
  const object = await session.api.get(address, { metadataOnly: true });
  if (!object) throw notFound(address);
  // From here on, every request names this uid: the answer is about the object that was shown.
  const ref = refTo(address, object);
  if (!hasFinalizer(object, key)) throw notHeld(session, ref, object, key);

  const asking = !yes && !dryRun;
  if (asking && !process.stdin.isTTY) {
    throw new Fault(
      'INVALID_OPTION',
      `There is no terminal to ask on. Pass --yes to remove ${key} and skip its cleanup, or --dry-run to preview.`,
    );
  }
  const preview = previewOf(session, ref, object, key);
  // The preview goes where the question goes, so that no redirection can hide it.
  if (asking) for (const line of preview) tell(line);
  else print(preview);
  if (asking && !(await confirm('Remove it?')))
    throw new Fault('ABORTED', 'Not confirmed. Nothing was changed.');
  print([await removeKey(session, ref, object, flags)]);
}

async function removeKey(
  { api }: Session,
  ref: ObjectRef,
  object: KubeObject,
  { key, dryRun }: RemoveFlags,
): Promise<string> {
  let patches = 0;
  const last = await patchUntilSettled(api, ref, object, (copy) => removeKeys(copy, [key]), {
    dryRun,
    metadataOnly: true,
    fieldManager: 'kube-finalizers',
    extras: (copy) => removeAnnotations(copy, [key]),
    onPatched: () => patches++,
  });

  const name = describeRef(ref);
  if (patches > 0 && dryRun)
    return `Dry run: the server would remove ${key} from ${name}. Nothing was changed.`;
  if (patches > 0) return `Removed ${key} from ${name}.`;
  if (last) return `${name} no longer holds ${key}.`;
  if (!(await api.get(ref, { metadataOnly: true }))) return `${name} is gone.`;
  throw new Fault('CONFLICT', `${name} is gone, and a new object has its name. The new one was not changed.`);
}

function previewOf({ context }: Session, ref: ObjectRef, object: KubeObject, key: string): string[] {
  const { manager, reason } = summarizeKey(object, key);
  const others = [...new Set(finalizersOf(object))].filter((held) => held !== key);
  const skipped =
    knownKey(key)?.skipped ??
    'Whatever its controller would have deleted or released stays, for you to clean up.';
  let after =
    others.length > 0
      ? `It is still held by ${some(others)}.`
      : 'This is its last key, so nothing here delays its deletion.';
  if (isKind(ref, 'Namespace')) after = 'The namespace still waits until it is empty.';
  if (!isTerminating(object))
    after = 'It is not being deleted, and a running controller may add the key again.';
  return [
    `Object:  ${describeRef(ref)} (uid ${ref.uid}, context ${context})`,
    `Key:     ${key}${manager ? ` (added by ${manager})` : ''}`,
    ...(reason ? [`Reason:  ${cut(reason)}`] : []),
    `Risk:    The key's cleanup will be skipped. ${skipped}`,
    `After:   ${after}`,
  ];
}

function notHeld(session: Session, ref: ObjectRef, object: KubeObject, key: string): Fault {
  if (key === NAMESPACE_KEY && isKind(ref, 'Namespace')) {
    const why = commandLine(session, session.flags.program, 'why', ...wordsFor(ref));
    return new Fault(
      'INVALID_KEY',
      `This command never forces a namespace: that would strand its objects. See what holds it: ${why}`,
    );
  }
  const held = some(finalizersOf(object), 20);
  return new Fault(
    'INVALID_KEY',
    `${describeRef(ref)} does not hold ${quote(key)}. ${held ? `Its keys are: ${held}.` : 'It has no keys.'}`,
  );
}
