// What `remove` and `remove --all` share: the guarded write, and the cause of its failure.
import { Fault, isFault } from '../../base/fault';
import { describeRef, finalizersOf, isTerminating, type KubeObject, type ObjectRef } from '../../base/object';
import type { PatchOptions } from '../../cluster/api';
import { patchUntilSettled } from '../../cluster/guarded';
import { type LastKey, routeOf, updateWith } from '../../cluster/last-key';
import { type PatchOp, removeKeys } from '../../cluster/patches';
import { removeAnnotations } from '../../reporting/annotations';
import { cancelCatchUp, forcedOps } from '../../reporting/catch-up';
import { removeHolders } from '../../reporting/holds';
import type { Flags } from '../arguments';
import { Admission } from '../diagnosis/admission/blockers';
import { isMissing } from '../diagnosis/missing-keys';
import type { ClusterReader } from '../diagnosis/reader';
import { groupBy } from '../fields';
import { typeName } from '../kinds';
import { type Found, OWN_NAME, type Session } from '../session';
import { checkStorageVersion } from '../versions';
import { tellNote } from './target';
import { exactJson } from './whole-copies';

export interface RemoveFlags extends Flags {
  key: string;
  yes?: boolean;
  dryRun?: boolean;
  reason?: string;
}

/** `unrecorded`: removed, but without the record that later keys need. The last two: someone else was quicker. */
export type Outcome = 'removed' | 'unrecorded' | 'not held' | 'gone';

export const NEVER_A_NAMESPACE = 'This command never forces a namespace: that would strand its objects.';

/** After one of these, every further request would fail too, and slowly. */
export const FATAL = new Set(['UNREACHABLE', 'UNAUTHORIZED', 'LOGIN_FAILED']);

export class KeyRemover {
  /** The kinds and namespaces in which the server has refused us an update. */
  private readonly patchOnly = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly flags: RemoveFlags,
  ) {}

  /** Every request names the uid in `ref`, so the answer is about the object that was shown. */
  async remove(ref: ObjectRef, object: KubeObject, whole?: KubeObject): Promise<Outcome> {
    const scope = `${typeName(ref)} ${ref.namespace ?? ''}`;
    if (!this.patchOnly.has(scope)) {
      try {
        // Only an update of the last key cannot delete a newer object of the same name.
        if (whole && (await this.updateFrom(ref, whole))) return 'removed';
        return await this.write(ref, object, 'update');
      } catch (err) {
        if (!rulesOutUpdate(err)) throw err;
        this.patchOnly.add(scope);
      }
    }
    return this.write(ref, object, 'patch');
  }

  /** Saves the read before an update. False if the removal has to go the usual way. */
  private async updateFrom(ref: ObjectRef, whole: KubeObject): Promise<boolean> {
    const ops = this.opsFor(whole);
    const source = ops.length > 0 && routeOf(whole, ops) === 'update' && exactJson(whole);
    if (!source) return false;
    try {
      const reply = await updateWith(
        this.session.api,
        ref,
        source,
        [...ops, ...this.extrasFor(whole)],
        this.options,
      );
      return reply !== undefined && this.opsFor(reply).length === 0;
    } catch (err) {
      if (isFault(err, 'CONFLICT') || isFault(err, 'REJECTED')) return false;
      throw err;
    }
  }

  private get options(): PatchOptions {
    return { dryRun: this.flags.dryRun, metadataOnly: true, fieldManager: OWN_NAME };
  }

  private opsFor(copy: KubeObject): PatchOp[] {
    const { key } = this.flags;
    return [...removeKeys(copy, [key]), ...cancelCatchUp(copy, key)];
  }

  private extrasFor(copy: KubeObject): PatchOp[] {
    const { key } = this.flags;
    return [...removeAnnotations(copy, [key]), ...removeHolders(copy, [key]), ...forcedOps(copy, key)];
  }

  private async write(ref: ObjectRef, object: KubeObject, lastKey: LastKey): Promise<Outcome> {
    const { api } = this.session;
    const { key } = this.flags;
    // For a missing key the record is the whole write, so its refusal is an error.
    const missing = isMissing(object, key);
    const decide = (copy: KubeObject): PatchOp[] => (missing ? forcedOps(copy, key) : this.opsFor(copy));
    let writes = 0;
    const last = await patchUntilSettled(api, ref, object, decide, {
      ...this.options,
      lastKey,
      extras: (copy) => (missing ? [] : this.extrasFor(copy)),
      onPatched: () => writes++,
    });
    if (writes > 0) return last && forcedOps(last, key).length > 0 ? 'unrecorded' : 'removed';
    if (last) return 'not held';
    if (!(await api.get(ref, { metadataOnly: true }))) return 'gone';
    throw new Fault(
      'CONFLICT',
      `${describeRef(ref)} is gone, and a new object has its name. The new one was not changed.`,
    );
  }
}

/** Whether the removal leaves a terminating object with no key, so that the server deletes it. */
export function isLastKey(object: KubeObject, key: string): boolean {
  return isTerminating(object) && finalizersOf(object).every((held) => held === key);
}

/** Rejects if the removal could drop stored fields. An object that it deletes has none to lose. */
export async function checkWritable(session: Session, all: readonly Found[], key: string): Promise<void> {
  const staying = all.filter(({ object }) => !isLastKey(object, key));
  for (const [{ kind }] of groupBy(staying, (found) => typeName(found.kind)).values()) {
    await checkStorageVersion(session.api, kind);
  }
}

/** The server names a webhook, but neither the configuration that holds it nor the way out. */
export async function tellCause(reader: ClusterReader, err: unknown): Promise<void> {
  const note = isFault(err) && (await new Admission(reader).explain(err, { operation: 'UPDATE' }));
  if (note) tellNote('cause', note);
}

/** No right to update or to read the whole object, or an API that has no update. */
function rulesOutUpdate(err: unknown): boolean {
  if (!isFault(err)) return false;
  const { verb, status } = err.details ?? {};
  return err.code === 'FORBIDDEN' ? verb === 'update' || verb === 'get' : verb === 'update' && status === 405;
}
