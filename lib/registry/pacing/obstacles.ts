// Due times for the keys that wait for something other than their handler's next run.
import { isTerminating, type KubeObject } from '../../base/object';
import type { Plan } from '../plan/types';
import type { PacedCall } from './call';
import type { DueKeys } from './due';
import { failedReason, type Reason, stillRunningReason } from './reason';
import { PAUSE, REQUESTS, WAIT_MS } from './schedule';

export type Obstacles = ReadonlyMap<string, Reason>;

export const NO_OBSTACLES: Obstacles = new Map();

interface Situation {
  object: KubeObject;
  plan: Plan;
  /** A request of this call has failed. */
  failed: boolean;
  /** Whether this call is waiting for the key's handler. */
  isRunning: (key: string) => boolean;
}

/**
 * Gives a backoff to each key whose `when` is broken, or whose earlier run goes on, and returns why. Has the keys
 * that wait for another controller polled. Forgets the due time of whatever no longer needs one.
 */
export function noteObstacles(
  call: PacedCall,
  due: DueKeys,
  situation: Situation,
  before: Obstacles,
): Obstacles {
  const { known, registrations, describe, job } = call;
  const { object, plan, failed, isRunning } = situation;
  const obstacles = new Map<string, Reason>();
  const note = (key: string, reason: () => Reason): void => {
    if (!before.has(key)) known.schedule.fail(key);
    obstacles.set(key, before.get(key) ?? reason());
  };

  for (const { registration, cause } of plan.undecided) {
    const { key } = registration;
    note(key, () => failedReason(key, 'WHEN_FAILED', `\`when\` failed: ${describe(cause)}`, cause));
  }
  // A cleanup that outlived its call could delete what the caller is about to provision.
  for (const registration of isTerminating(object) ? [] : registrations.all) {
    const { key } = registration;
    const outlivedItsCall = known.peek(key)?.runningSince !== undefined && !isRunning(key);
    const saysWhy = obstacles.has(key) || (plan.run.includes(registration) && known.peek(key)?.last);
    if (outlivedItsCall && !saysWhy) note(key, () => stillRunningReason(key));
  }
  const polled = plan.blocked.filter(({ external }) => external);
  for (const { registration, by } of polled) {
    if (due.timeHasCome(registration.key)) known.schedule.wait(registration.key, WAIT_MS);
    job?.echoes.await(by());
  }

  const active = [...plan.run, ...polled.map(({ registration }) => registration)].map(({ key }) => key);
  const others = [...(failed ? [REQUESTS] : []), ...(known.paused ? [PAUSE] : [])];
  const ahead = known.keysAheadOf(object);
  known.keepOnly(new Set([...active, ...obstacles.keys(), ...plan.leaving, ...others, ...ahead]));
  return obstacles;
}
