// What `remove` and `remove --all` show and ask before they change anything.
import { Fault } from '../../base/fault';
import type { KubeObject } from '../../base/object';
import { some } from '../../base/text';
import { caughtUpKeys } from '../../reporting/catch-up';
import { type Controller, describeController } from '../diagnosis/controller/verdict';
import { knownKey } from '../diagnosis/known-keys';
import { labelled } from '../layout';
import { ask, columns, print, printAside } from '../terminal';
import { isLastKey, type RemoveFlags } from './removal';

export type Preview = [label: string, text: string][];

interface Confirmation {
  preview: Preview;
  /** Absent for Kubernetes' own keys. */
  controller: Controller | undefined;
  question: string;
  /** What must be typed in place of a yes while the controller is running. */
  proof: { what: string; text: string };
}

// No key shows whether it guards marked dependents, which a sweep deletes once their owner has gone.
const UNKNOWN_RISK =
  'What its controller would have deleted or released may be left for you to clean up. ' +
  'It may also be deleted later, as by a sweep for dependents whose owner is gone, so this is no way to keep it.';

/** Refuses early, before any look-up, if the question could not be asked. */
export function checkCanAsk({ key, yes, dryRun }: RemoveFlags): void {
  if (yes || dryRun || process.stdin.isTTY) return;
  throw new Fault(
    'INVALID_OPTION',
    `There is no terminal to ask on. Pass --yes to remove ${key} and skip its cleanup, or --dry-run to preview.`,
  );
}

/** Shows the preview, and unless the flags have answered, asks. Rejects on any answer but the right one. */
export async function confirmRemoval(
  { yes, dryRun }: RemoveFlags,
  { preview, controller, question, proof }: Confirmation,
): Promise<void> {
  if (yes || dryRun) {
    print(labelled(preview, columns()));
    return;
  }
  // The preview goes where the question goes, so that no redirection can hide it.
  printAside(labelled(preview, columns(process.stderr)));
  const warning = 'Its controller is running, and may still finish this cleanup.';
  const confirmed =
    controller?.verdict === 'running'
      ? (await ask(`${warning} ${question} Type ${proof.what} to confirm:`)) === proof.text
      : /^y(es)?$/i.test(await ask(`${question} [y/N]`));
  if (!confirmed) throw new Fault('ABORTED', 'Not confirmed. Nothing was changed.');
}

export function keyRows(
  key: string,
  controller: Controller | undefined,
  reason: string | undefined,
): Preview {
  const rows: Preview = [];
  if (controller) rows.push(['Controller', describeController(controller)]);
  if (reason) rows.push(['Reason', reason]);
  return [...rows, ['Risk', `The key's cleanup will be skipped. ${knownKey(key)?.skipped ?? UNKNOWN_RISK}`]];
}

/** A caught-up key runs only while a listed one holds the object. */
export function catchUpRisks(
  objects: readonly KubeObject[],
  key: string,
  who: 'it is' | 'some are',
): string[] {
  return [true, false].flatMap((isLast) => {
    const caughtUp = objects.filter((object) => isLastKey(object, key) === isLast).flatMap(caughtUpKeys);
    const keys = some([...new Set(caughtUp)].filter((other) => other !== key));
    const when = isLast ? 'with it' : 'too if the other keys go before it ends';
    return keys ? `The cleanup for ${keys}, which ${who} catching up, is skipped ${when}.` : [];
  });
}
