// Gives each key of a finished trace its controller's verdict, and the step that follows from all that is known.
import { groupBy } from '../fields';
import type { Flags } from '../arguments';
import { type Advice, inquiryInto, lastResortFor, repairOf } from './advice';
import { type Assessment, assessEach } from './controller/verdict';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import { ATTACHER, knownKey } from './known-keys';
import type { Causes, Note } from './notes';
import { waitsForSibling } from './summary';
import type { KeyTrace, Trace } from './tree';

/** One key of one object. */
export interface Finding {
  found: Detailed;
  object: Trace;
  key: KeyTrace;
  /** Absent if the key was not followed, as on a live object. It then gets no step. */
  causes?: Causes;
  /** Whether admission or validation stops everyone from removing it. */
  blocked?: boolean;
}

export async function judge(inventory: Inventory, findings: readonly Finding[]): Promise<void> {
  const { reader } = inventory;
  for (const [name, group] of groupBy(findings, ({ key }) => key.key)) {
    const assessments = await assessEach(
      reader,
      name,
      group.map(({ found }) => found),
    );
    for (const finding of group) {
      const assessment = assessments.get(finding.found.object);
      if (!assessment) continue;
      const { verdict, evidence } = assessment;
      const advice = knownKey(name)
        ? adviseOnOwnKey(inventory, finding, assessment)
        : advise(reader.session.flags, finding, assessment, inventory.sawAllDependents);
      Object.assign(finding.key, { controller: { verdict, evidence } }, advice);
    }
  }
}

function advise(flags: Flags, finding: Finding, assessment: Assessment, sawAll: boolean): Advice {
  const { found, object, key, causes, blocked } = finding;
  // A hold is released by its owners, whatever becomes of the object.
  if (!causes || object.shuttingDown || (causes.manual && isExplained(finding)) || hasStep(causes.notes))
    return {};
  // A controller that is gone stays gone when everything else is mended.
  const next = repairOf(found, key, assessment);
  if (assessment.verdict === 'absent' && key.blockers.length === 0 && sawAll)
    return { next, lastResort: lastResortFor(flags, object, key.key) };
  if (next) return { next };
  if (blocked || found.pauses?.length || isExplained(finding) || waitsForSibling(object, key)) return {};
  return { next: inquiryInto(flags, found, object, key, assessment) };
}

/** For one of Kubernetes' own keys. */
function adviseOnOwnKey({ gaps, reader }: Inventory, finding: Finding, assessment: Assessment): Advice {
  const { object, key, causes } = finding;
  const known = knownKey(key.key);
  if (!known || !causes) return {};
  if (assessment.verdict === 'down' && assessment.fix) return { next: assessment.fix };
  if (
    hasStep(key.notes) ||
    object.shuttingDown ||
    isExplained(finding) ||
    (known === ATTACHER && hasStep(object.notes))
  )
    return {};
  if (causes.otherwise) return { next: causes.otherwise };
  if (assessment.verdict === 'running' && assessment.workloads.length > 0) {
    const { commands } = inquiryInto(reader.session.flags, finding.found, object, key, assessment);
    return { next: { advice: known.next, commands } };
  }
  const unread = gaps.length > 0 ? ' What holds it may also be among the kinds that could not be read.' : '';
  return { next: { advice: known.next + unread, commands: [] } };
}

/** Whether the key waits for something that has a step of its own. */
function isExplained({ key, causes }: Finding): boolean {
  return (
    hasStep(causes?.notes) ||
    key.blockers.some(({ deletionTimestamp, notes }) => deletionTimestamp ?? hasStep(notes))
  );
}

function hasStep(notes: readonly Note[] = []): boolean {
  return notes.some(({ next }) => next);
}
