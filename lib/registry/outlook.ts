// After a pass: which keys are unfinished and why, what went wrong, and when to call again.
import type { Fault } from '../base/fault';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { cut } from '../base/text';
import { backoffMs } from '../base/time';
import type { PendingKey, Unfinished } from '../reporting/types';
import { SOON_MS, WAIT_MS } from './answer';
import type { Pass } from './pass';
import { failedSetback, stillRunning } from './setback';

export interface Outlook {
  unfinished: Unfinished[];
  faults: Fault[];
  delays: number[];
}

export function outlookOf<T extends KubeObject>(pass: Pass<T>): Outlook {
  const { book, memory, describe, outdatedDelayMs } = pass.context;
  const outlook: Outlook = { unfinished: [], faults: [], delays: [] };
  if (pass.gone) return outlook;
  const { plan, fault } = pass;
  const list = finalizersOf(pass.object);
  const note = (names: readonly string[], reason: PendingKey['reason'], message: string): void => {
    const heldAs = names.find((name) => list.includes(name));
    if (heldAs !== undefined)
      outlook.unfinished.push({ key: names[0] ?? heldAs, heldAs, reason, message: cut(message) });
  };

  for (const rule of book.rules) {
    const { key, names } = rule;
    const undecided = plan.undecided.find((entry) => entry.rule === rule);
    const blocked = plan.blocked.find((entry) => entry.rule === rule);
    const due = plan.run.includes(rule);
    const setback = undecided
      ? failedSetback(
          key,
          memory.of(key),
          'WHEN_FAILED',
          `\`when\` failed: ${describe(undecided.cause)}`,
          undecided.cause,
        )
      : due && pass.setbacks.get(key);

    if (!setback && !isTerminating(pass.object) && memory.of(key).runningSince !== undefined) {
      // A cleanup that outlived its call could delete what the caller is about to provision.
      const running = stillRunning(key, memory.of(key));
      outlook.faults.push(...running.faults);
      outlook.delays.push(running.delayMs);
    } else if (setback) {
      // On a live object an undecided key has no cleanup to wait for.
      if (due || isTerminating(pass.object)) note(names, setback.reason, setback.message);
      outlook.faults.push(...setback.faults);
      outlook.delays.push(setback.delayMs);
    } else if (blocked) {
      note(names, 'blocked', `waits for ${blocked.by.join(', ')}`);
      if (blocked.external) outlook.delays.push(WAIT_MS);
    } else if (fault && (due || isTerminating(pass.object))) {
      note(names, 'failed', fault.message);
    } else if (due) {
      note(names, 'blocked', 'waits for the removal of earlier keys to be stored');
      outlook.delays.push(SOON_MS);
    }
  }

  if (outdatedDelayMs > 0 && plan.outdated.length > 0) outlook.delays.push(outdatedDelayMs);
  memory.failures = fault ? memory.failures + 1 : 0;
  if (fault) {
    if (isTerminating(pass.object)) for (const name of book.retired) note([name], 'failed', fault.message);
    outlook.faults.push(...(book.unknown.includes(fault) ? book.unknown : [fault]));
    outlook.delays.push(backoffMs(memory.failures));
  }
  return outlook;
}
