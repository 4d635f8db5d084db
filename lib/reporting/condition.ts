import { field, isRecord, type JsonObject } from '../base/json';
import type { KubeObject } from '../base/object';
import { cut } from '../base/text';
import { timestamp } from '../base/time';
import { changeOps, type PatchOp } from '../cluster/patches';
import type { PendingKey } from './types';

export const CONDITIONS = '/status/conditions';
const MAX_CONDITION_MESSAGE = 1024;

/** The reason on conditions and Events, the most serious first. */
export const REASONS = {
  failed: 'CleanupFailed',
  waiting: 'CleanupWaiting',
  blocked: 'CleanupBlocked',
} as const;

interface Change {
  conditions: unknown[];
  /** Where our condition stands, or -1. */
  index: number;
  wanted: JsonObject;
}

/** Our condition is True while keys are pending. It turns False afterwards, and is never added to a clean deletion. */
function changeOf(
  object: KubeObject,
  type: string,
  pending: readonly PendingKey[],
  pruned?: ReadonlySet<string>,
): Change | undefined {
  const stored = field(field(object, 'status'), 'conditions') ?? [];
  if (!Array.isArray(stored) || pruned?.has('type')) return undefined;
  const index = stored.findIndex((condition) => field(condition, 'type') === type);
  const old: unknown = stored[index];
  if (index < 0 && pending.length === 0) return undefined;

  const worst = Object.entries(REASONS).find(([reason]) => pending.some((entry) => entry.reason === reason));
  const status = worst ? 'True' : 'False';
  const reason = worst?.[1] ?? 'CleanupFinished';
  const lines = pending.map((entry) => `${entry.key} ${entry.reason}: ${entry.message}`);
  const message = cut(lines.join('; '), MAX_CONDITION_MESSAGE);
  const sameStatus = field(old, 'status') === status;
  const isStored = ([name, value]: [string, string]): boolean =>
    pruned?.has(name) === true || (field(old, name) ?? '') === value;
  if (index >= 0 && Object.entries({ status, reason, message }).every(isStored)) return undefined;
  const lastTransitionTime = (sameStatus ? field(old, 'lastTransitionTime') : undefined) ?? timestamp();
  return { conditions: stored, index, wanted: { type, status, reason, message, lastTransitionTime } };
}

/** Sets our condition and touches no other. Undefined if it is as it should be, but for the `pruned` fields. */
export function conditionChange(
  object: KubeObject,
  type: string,
  pending: readonly PendingKey[],
  pruned: ReadonlySet<string> | undefined,
): { wanted: JsonObject; ops: PatchOp[] } | undefined {
  const change = changeOf(object, type, pending, pruned);
  return change && { wanted: change.wanted, ops: opsFor(object, type, change) };
}

function opsFor(object: KubeObject, type: string, { conditions, index, wanted }: Change): PatchOp[] {
  if (index >= 0) {
    return [
      { op: 'test', path: `${CONDITIONS}/${index}/type`, value: type },
      { op: 'remove', path: `${CONDITIONS}/${index}` },
      { op: 'add', path: `${CONDITIONS}/${index}`, value: wanted },
    ];
  }
  const status = field(object, 'status');
  if (!isRecord(status)) return changeOps('/status', status, { conditions: [wanted] });
  return [sameConditions(object), { op: 'add', path: CONDITIONS, value: [...conditions, wanted] }];
}

/** Fails the patch unless the list of conditions is as it was read. */
export function sameConditions(object: KubeObject): PatchOp {
  return { op: 'test', path: CONDITIONS, value: field(field(object, 'status'), 'conditions') ?? null };
}

/** A copy with our condition set; the argument itself if it is as it should be. */
export function withCondition<T extends KubeObject>(
  object: T,
  type: string,
  pending: readonly PendingKey[],
): T {
  const change = changeOf(object, type, pending);
  if (!change) return object;
  const { conditions, index, wanted } = change;
  const updated = index < 0 ? [...conditions, wanted] : conditions.with(index, wanted);
  return { ...object, status: { ...(field(object, 'status') as object), conditions: updated } };
}
