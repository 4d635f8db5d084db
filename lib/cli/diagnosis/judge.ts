// Gives each key of a finished trace its controller's verdict, and the step that follows from all that is known.
import { deletedAt, describeRef, hasFinalizer } from '../../base/object';
import { publicText } from '../../base/text';
import { groupBy } from '../fields';
import type { Admission, Blocked } from './admission/blockers';
import {
  type Advice,
  forGone,
  forRunning,
  forUnknown,
  forWant,
  grantFor,
  hasReason,
  lastResortFor,
  logCommand,
  type Plight,
  reasonFirst,
} from './advice';
import { clusterTime } from './controller/leases';
import { RECENT_MS } from './controller/signs';
import { type Assessment, assessEach } from './controller/verdict';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import { ATTACHER, knownKey } from './known-keys';
import { hasRunAfresh, lostOwnerOf } from './lost-owners';
import { awaitedBy, forMissing } from './missing-keys';
import type { Causes, Note } from './notes';
import { waitsForSibling } from './summary';
import type { KeyTrace, Trace } from './tree';
import { wantOf } from './wants';

const AFTER_RESTART = `If the key is still there ${RECENT_MS / 60_000} minutes after a restart, run this again for the last resort.`;

/** One key of one object. */
export interface Finding {
  found: Detailed;
  object: Trace;
  key: KeyTrace;
  /** Absent if the key was not followed, as on a live object. It then gets no step. */
  causes?: Causes;
}

interface Case extends Plight {
  found: Detailed;
  object: Trace;
  key: KeyTrace;
  causes: Causes;
  assessment: Assessment;
}

export async function judge(
  inventory: Inventory,
  admission: Admission,
  findings: readonly Finding[],
): Promise<void> {
  const { reader } = inventory;
  for (const [name, group] of groupBy(findings, ({ key }) => key.key)) {
    const assessments = await assessEach(
      reader,
      name,
      group.map(({ found }) => found),
    );
    for (const finding of group) {
      const { found, object, key, causes } = finding;
      const assessment = assessments.get(found.object);
      if (!assessment) continue;
      key.controller = { verdict: assessment.verdict, evidence: assessment.evidence };
      if (!causes) continue;
      const { flags } = reader.session;
      const closed = found.namespace?.closed ? object.namespace : undefined;
      const isOld = (await clusterTime(reader)) - deletedAt(found.object) >= RECENT_MS;
      const one = { ...finding, causes, assessment, flags, closed, isOld };
      // Nobody is left to wait for a drain, so no Pod should be deleted for its sake.
      if (assessment.gone && assessment.gone.waitMs <= 0 && !causes.isHold)
        key.notes = key.notes.map((note) => (hasStep([note]) ? { message: note.message } : note));
      const blocked = waitsForSibling(object, key) ? undefined : await blockedRemoval(admission, one);
      key.notes.unshift(...(blocked?.notes ?? []));
      if (!object.shuttingDown) Object.assign(key, await advise(inventory, one, Boolean(blocked?.stops)));
    }
  }
}

function blockedRemoval(admission: Admission, { found, key, assessment }: Case): Promise<Blocked> {
  if (!hasFinalizer(found.object, key.key)) {
    const subresource = found.specKeys?.includes(key.key) ? 'finalize' : undefined;
    return admission.expected(found, { operation: 'UPDATE', subresource });
  }
  const [runner] = assessment.verdict === 'running' && !assessment.denied ? assessment.workloads : [];
  const account = runner && `system:serviceaccount:${runner.namespace ?? ''}:${runner.serviceAccount}`;
  return admission.actual(found, key.key, account);
}

/** `blocked` says that admission or validation stops the controller from removing the key. */
async function advise(inventory: Inventory, one: Case, blocked: boolean): Promise<Advice> {
  const { found, object, key, causes, assessment } = one;
  // A hold is released by its owners, whatever becomes of the object.
  if (causes.isHold && isExplained(one)) return {};
  const repair = repairOf(inventory, one);
  const missing = awaitedBy(found, key.key);
  if (missing) {
    if (repair?.next && (assessment.gone?.waitMs ?? 0) <= 0)
      key.notes.push({ message: 'neither way on helps until its controller runs', next: repair.next });
    return forMissing(one.flags, object, missing);
  }
  if (repair) return repair;
  if (knownKey(key.key)) return adviseOnOwnKey(inventory, one);
  if (blocked || found.pauses?.length || isExplained(one) || waitsForSibling(object, key)) return {};
  const want = assessment.unseen !== 'unread' && wantOf(inventory.reader.session.catalog, object, key);
  if (want) {
    key.notes.push({ message: `its cleanup needs ${want} in namespace ${object.namespace ?? ''}` });
    return guarded(inventory, one, forWant(one, assessment));
  }
  return assessment.verdict === 'running'
    ? adviseOnRunning(inventory, one)
    : { next: forUnknown(one, assessment) };
}

async function adviseOnRunning(inventory: Inventory, one: Case): Promise<Advice> {
  const { found, object, key, assessment } = one;
  const next = forRunning(one, assessment);
  const isSilent = one.isOld && !hasReason(one) && !hasStep(object.notes) && !hasStep(key.notes);
  const owner = isSilent && (await lostOwnerOf(inventory.reader, found, key.key));
  if (!owner) return { next };
  key.notes.push({
    message: `its owner ${publicText(describeRef(owner))} has gone, and the controller may see it only through that`,
  });
  // Owners go first in any background deletion, so the child may only be waiting for its turn.
  if (!(await hasRunAfresh(inventory.reader, assessment.workloads, found.object)))
    return { next: { ...next, advice: `${AFTER_RESTART} ${next.advice}` } };
  const condition = 'its log shows no work on the object since its restart, and no backlog of others';
  return guarded(inventory, one, { next, lastResort: lastResortFor(one, condition) });
}

/** For a controller that cannot do its work. It stays so when everything else is mended. */
function repairOf(inventory: Inventory, one: Case): Advice | undefined {
  const { assessment, closed, isOld } = one;
  const { verdict, gone, fix, denied, workloads } = assessment;
  if (gone) return guarded(inventory, one, forGone(one, gone, workloads));
  // A terminating namespace starts no Pod, so a controller that has none left in it stays down.
  if (closed && assessment.isPodless && workloads.every(({ namespace }) => namespace === closed)) {
    const lost = { waitMs: isOld ? 0 : RECENT_MS, homes: [closed], suspects: [], byHand: false };
    return guarded(inventory, one, forGone(one, lost, []));
  }
  if (verdict === 'unknown') return (fix ?? denied) && { next: forUnknown(one, assessment) };
  const next = fix ?? (denied && grantFor(one, denied));
  return next && { next };
}

/** No removal while the key waits for another object, or may: that object's own steps come first. */
function guarded(
  { sawAllDependents }: Inventory,
  { key, causes }: Case,
  { next, lastResort }: Advice,
): Advice {
  const waits = key.blockers.length > 0 || causes.hasJob;
  if (!lastResort || !next || (!waits && sawAllDependents)) return { next, lastResort };
  const lead = waits
    ? `Once what ${key.key} waits for has gone, run this again for the last resort.`
    : 'No removal is offered, because a kind that may hold dependents could not be listed.';
  return { next: { ...next, advice: `${lead} ${next.advice}` } };
}

/** For one of Kubernetes' own keys. */
function adviseOnOwnKey(inventory: Inventory, one: Case): Advice {
  const { object, key, assessment } = one;
  const known = knownKey(key.key);
  if (!known || hasStep(key.notes) || isExplained(one) || (known === ATTACHER && hasStep(object.notes)))
    return {};
  const { verdict, unseen, workloads } = assessment;
  const commands = workloads.map((workload) => logCommand(one.flags, workload));
  const advice = reasonFirst(one) + known.next;
  if (inventory.gaps.length > 0)
    return {
      next: {
        advice: `${advice} What holds it may also be among the kinds that could not be read.`,
        commands,
      },
    };
  // A key that stands for work outside the cluster is not idle while its controller runs, or may.
  const mayWork = verdict === 'down' || (known.reported && (verdict === 'running' || unseen === 'unread'));
  const isIdle = one.isOld && object.finalizers.length === 1 && !object.reports && !mayWork;
  const lastResort = isIdle && known.spent ? lastResortFor(one, known.spent) : undefined;
  return guarded(inventory, one, { next: { advice, commands }, lastResort });
}

/** Whether the key waits for something that has a step of its own. */
function isExplained({ key, causes }: Case): boolean {
  return (
    hasStep(causes.notes) ||
    key.blockers.some(({ deletionTimestamp, notes }) => deletionTimestamp ?? hasStep(notes))
  );
}

/** A step that only protects data ends no wait. */
function hasStep(notes: readonly Note[] = []): boolean {
  return notes.some(({ next }) => next && !next.first);
}
