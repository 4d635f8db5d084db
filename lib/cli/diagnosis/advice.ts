// What to do about a key: first what lets its controller finish, and last, where nothing can, the key's removal.
import { some } from '../../base/text';
import type { Flags } from '../arguments';
import { age, type Step } from '../layout';
import { kubectl, removeCommand, wordsFor } from '../suggest';
import type { Assessment, Denial, Gone } from './controller/assessment';
import type { Workload } from './controller/workloads';
import { knownKey } from './known-keys';
import { reportsFor, type KeySummary, type Summary } from './summary';

export interface Advice {
  next?: Step | undefined;
  /** The forced removal. `next` holds something better to try first. */
  lastResort?: Step | undefined;
}

/** One key of one terminating object. */
export interface Plight {
  flags: Flags;
  object: Summary;
  key: KeySummary;
  /** The object's namespace, if that is terminating, so that nothing can be created there. */
  closed: string | undefined;
  /** Whether it was deleted so long ago that any controller would have tried again. */
  isOld: boolean;
}

const MAY_BE_LOST = 'Whatever its cleanup would have deleted, saved or released is then left to you.';
const IF_HOPELESS =
  'Removing the key is right only if the log shows that the cleanup can never succeed, or that the controller no longer knows this key.';

export function lastResortFor({ flags, object, key: { key } }: Plight, condition: string): Step {
  const advice =
    `As a last resort, skip the cleanup for ${key}, but only if ${condition}. ` +
    `${knownKey(key)?.skipped ?? MAY_BE_LOST} Save the object first, since it may be the only record:`;
  return { advice, commands: [removeCommand(flags, object, key)] };
}

export function forGone(
  plight: Plight,
  { waitMs, homes, suspects, byHand }: Gone,
  candidates: Workload[],
): Advice {
  const { flags, closed, key } = plight;
  const controller = `the controller of ${key.key}`;
  const unless = waitMs > 0 ? 'If it was uninstalled, and the deletion is no' : 'Unless the deletion is a';
  let advice = `${unless} mistake, install ${controller} again. It will then run its cleanup.`;
  if (byHand) {
    advice = `${key.key} was written by hand or in a manifest, perhaps to prevent this very deletion. Ask whoever wrote it. If it had a controller, install that again.`;
  } else if (closed && homes.includes(closed)) {
    advice = `Namespace ${closed} took ${controller} with it. It cannot go back there, since a terminating namespace takes nothing new. Only an installation in another namespace, which watches this one, could run its cleanup.`;
  } else if (closed) {
    advice += ` If it ran in namespace ${closed}, it cannot go back there, since a terminating namespace takes nothing new.`;
  }
  const commands = candidates.map((workload) => logCommand(flags, workload));
  if (commands.length > 0) advice += ' To rule out the candidates, look for the object in their logs:';
  if (waitMs > 0) {
    const wait = age(0, Math.ceil(waitMs / 60_000) * 60_000);
    const early = `It is too early to give up on ${controller}: it may run outside the cluster, or be in the middle of an upgrade. If nothing has changed in ${wait}, run this again for the last resort.`;
    return { next: { advice: `${reasonFirst(plight)}${early} ${advice}`, commands } };
  }
  const known = byHand
    ? 'nothing relies on the key'
    : 'your releases or your Git history show that it was uninstalled';
  const named = suspects.length > 0 ? `it is not run by ${some(suspects, 3)}, ` : '';
  const others = `${named}and nobody runs a controller for it under another name, inside the cluster or outside`;
  return { next: { advice, commands }, lastResort: lastResortFor(plight, `${known}, ${others}`) };
}

/** For a controller that says that it lacks an object. Many objects share this step, so the tree names what each lacks. */
export function forWant(plight: Plight, { workloads }: Assessment): Advice {
  const { flags, closed, isOld, key } = plight;
  const commands = workloads.map((workload) => logCommand(flags, workload));
  const log = commands.length > 0 ? ' Its log says more:' : '';
  if (!closed) {
    const advice = `The controller of ${key.key} lacks the object that is named above. Create that again, and it can finish.${log}`;
    return { next: { advice, commands } };
  }
  const advice =
    `The cleanup for ${key.key} cannot succeed as things are: it needs an object in namespace ${closed}, which is ` +
    `terminating and takes nothing new. See whether the controller's manual has a way to do without.${log}`;
  const condition = `its log shows that it still fails for want of that object in namespace ${closed}`;
  return { next: { advice, commands }, lastResort: isOld ? lastResortFor(plight, condition) : undefined };
}

export function grantFor({ flags, closed }: Plight, { workload, resource, text }: Denial): Step {
  const name = `${workload.serviceAccount}-${resource}`;
  const account = `--serviceaccount=${workload.namespace ?? ''}:${workload.serviceAccount}`;
  const why = closed ? ', since a terminating namespace takes no new RoleBinding' : '';
  return {
    advice: `Give the controller its rights back: ${text}. Apply its own RBAC again, or for now grant this in the whole cluster${why}:`,
    commands: [
      kubectl(
        flags,
        'create',
        'clusterrole',
        name,
        '--verb=get,list,watch,update,patch',
        `--resource=${resource}`,
      ),
      kubectl(flags, 'create', 'clusterrolebinding', name, `--clusterrole=${name}`, account),
    ],
  };
}

/** For a controller that runs, where nothing else explains the wait. */
export function forRunning(plight: Plight, { workloads, rivals = [] }: Assessment): Step {
  const { flags, object, key, closed, isOld } = plight;
  const logs = [...workloads, ...rivals].map((workload) => logCommand(flags, workload));
  const controller = `The controller of ${key.key} is running`;
  const limit = isOld ? ` ${IF_HOPELESS}` : '';
  if (hasReason(plight))
    return {
      advice: `${reasonFirst(plight)}${controller}, and will try again by itself.${limit} Its log may say more:`,
      commands: logs,
    };
  const isSure = isOld && object.finalizers.length === 1 && rivals.length === 0;
  // In a terminating namespace, a Pod that stops is not replaced.
  const restarts = workloads
    .filter(({ kind, namespace }) => isSure && kind !== 'Pod' && namespace !== closed)
    .map((workload) => kubectl(flags, 'rollout', 'restart', ...wordsFor(workload)));
  const restart =
    restarts.length > 0
      ? ' If that shows no work on the object, restart it, since it may have missed the deletion.'
      : '';
  return {
    advice: `${controller}, and has given no reason. Read its log.${restart}${limit}`,
    commands: [...logs, ...restarts],
  };
}

export function forUnknown(plight: Plight, { workloads, fix, denied, unseen }: Assessment): Step {
  const { flags, key, isOld } = plight;
  const controller = `controller of ${key.key}`;
  const cure = fix ?? (denied && !unseen ? grantFor(plight, denied) : undefined);
  const commands = cure?.commands ?? workloads.map((workload) => logCommand(flags, workload));
  const sentences = [
    unseen === 'outside' &&
      `The ${controller} seems to run outside the cluster's workloads. Ask whoever runs it, such as your provider, to read its log. If nobody does, it was uninstalled: install it again.`,
    unseen === 'unread' &&
      `You cannot see enough to tell what became of the ${controller}. Ask a cluster administrator, or the team that runs that controller, to run this same command.`,
    isOld &&
      !unseen &&
      !cure &&
      `If the ${controller} is none of the candidates, it was uninstalled, or runs outside the cluster. ${IF_HOPELESS}`,
    cure &&
      `The candidate is probably the ${controller}, unless it only serves other objects. ${cure.advice}`,
    !cure &&
      commands.length > 0 &&
      "Look for the object in the candidates' logs, and bring back one that is down:",
  ];
  return { advice: reasonFirst(plight) + sentences.filter(Boolean).join(' '), commands };
}

export function reasonFirst(plight: Plight): string {
  return hasReason(plight) ? 'Deal with the reason shown above. ' : '';
}

export function hasReason({ object, key: { key, reason } }: Plight): boolean {
  return (reason !== null && !knownKey(key)) || reportsFor(object, key).length > 0;
}

export function logCommand(flags: Flags, workload: Workload): string {
  if (workload.kind === 'CronJob') return kubectl(flags, 'describe', ...wordsFor(workload));
  const command = kubectl(
    flags,
    'logs',
    ...wordsFor(workload),
    ...(workload.sidecars ? ['--all-containers'] : []),
  );
  return workload.wanted > 0 ? command : `# when it has a Pod: ${command}`;
}
