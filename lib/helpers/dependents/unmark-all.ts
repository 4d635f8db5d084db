// For an uninstall: takes every mark of one kind of owner off the children, so that no later sweep deletes them.
import * as z from 'zod/mini';
import { currentSignal } from '../../base/host';
import { toFault } from '../../base/fault';
import { type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions } from '../../base/validate';
import { patchUntilSettled } from '../../cluster/guarded';
import type { PatchOp } from '../../cluster/patches';
import { IN_FLIGHT } from '../limits';
import { sweepEntries } from '../options';
import { unmarkOps, withOneAbort } from './children';
import { scanKind } from './listing';
import { malformed, markPaths, namesKind, onlyMark } from './marks';
import type { Settings } from './settings';

const optionsSchema = z.strictObject(sweepEntries);

/** It never asks about an owner, so it also works once their CRD is gone. */
export async function unmarkAll(
  settings: Settings,
  options: unknown = {},
): Promise<{ unmarked: ObjectRef[]; errors: Error[] }> {
  const unmarked: ObjectRef[] = [];
  const errors: Error[] = [];
  try {
    const { dryRun, signal = currentSignal() } = parseOptions(optionsSchema, options, 'unmarkAll');
    for (const kind of settings.kinds) {
      const marked: KubeObject[] = [];
      // No selector: an object that has lost its labels may still have the annotation.
      const { faults } = await scanKind(settings, kind, { signal }, (object) => {
        if (namesKind(object, settings.owner) !== 'no') marked.push(onlyMark(object));
      });
      errors.push(...faults);
      await forEachBounded(marked, IN_FLIGHT, async (object) => {
        const ref = refTo(kind, object);
        try {
          if (await unmark(settings, ref, object, { dryRun, signal })) unmarked.push(ref);
        } catch (err) {
          errors.push(toFault(err));
        }
      });
    }
  } catch (err) {
    errors.push(toFault(err));
  }
  return { unmarked, errors: withOneAbort(errors) };
}

/** Whether the object lost a mark, or on a dry run would. Damaged and copied marks go too. */
async function unmark(
  { api, owner }: Settings,
  ref: ObjectRef,
  listed: KubeObject,
  { dryRun, signal }: z.output<typeof optionsSchema>,
): Promise<boolean> {
  function decide(object: KubeObject): PatchOp[] {
    const named = namesKind(object, owner);
    if (named === 'both') throw malformed(ref, `its mark names both ${owner.kind} and another kind of owner`);
    return named === 'yes' ? unmarkOps(object.metadata?.resourceVersion, markPaths(object)) : [];
  }
  if (dryRun) return decide(listed).length > 0;
  let patched = false;
  await patchUntilSettled(api, ref, listed, decide, {
    metadataOnly: true,
    signal,
    onPatched: () => (patched = true),
  });
  return patched;
}
