// What holds up the whole object after a sync, and when to look again.
import type { Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import type { KubeObject } from '../../base/object';
import type { Call } from '../call';
import type { Plan } from '../plan/types';
import type { Obstacle } from '../state/object';
import { Retry, WAIT_MS } from '../state/retry';
import type { View } from './view';

export function waitsForOthers({ blocked }: Plan): boolean {
  return blocked.some(({ external, missing }) => external || missing !== undefined);
}

/** `wasDue` says that the sync had a look at the last obstacle, which therefore needs a new time. */
export function noteObstacle(
  { state, services, host }: Call,
  view: View<KubeObject>,
  { fault, wasDue }: { fault: Fault | undefined; wasDue: boolean },
): void {
  const before = state.obstacle;
  const found = view.source === 'gone' ? undefined : obstacleOf(view, fault);
  const isNew = found?.is !== before?.is;
  const retry = (isNew ? undefined : before?.retry) ?? new Retry();
  state.obstacle = found && { ...found, retry };
  if (!found || !(isNew || wasDue || fault)) return;

  retry.mark = state.changes.mark;
  const spread = (delayMs: number): number => services.spreader.spread('', delayMs);
  if (found.is === 'failed request') {
    releaseFrames(found.fault);
    // An abort says nothing about the server, and a Retry-After that is being obeyed is no new failure.
    // A caller that keeps no time chooses when to try again, so none of its tries is early.
    if (!host && !services.options.paced) retry.cap(0);
    const fight = services.rewrites.additionDelay(state.ref, view.plan.add);
    if (found.fault.code === 'ABORTED') retry.wait(0);
    else if (found.fault === fight?.fault) retry.wait(fight.delayMs);
    else if (found.fault !== state.throttled) retry.backOff(found.fault.retryAfterMs, spread);
    state.obey(found.fault);
  } else if (found.is === 'other party') retry.wait(WAIT_MS);
  else if (found.is === 'pause' && !found.paused.fault) retry.wait(found.paused.delayMs ?? WAIT_MS);
  else retry.backOff();
}

function obstacleOf({ paused, plan }: View<KubeObject>, fault: Fault | undefined): Obstacle | undefined {
  if (fault) return { is: 'failed request', fault };
  if (paused) return { is: 'pause', paused };
  if (waitsForOthers(plan)) return { is: 'other party' };
  return plan.undecided.length > 0 ? { is: 'broken when' } : undefined;
}
