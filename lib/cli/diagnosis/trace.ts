// Follows an object's keys down to the objects that they wait for.
import type { Flags } from '../arguments';
import { isCrd, isKind, NAMESPACE } from '../kinds';
import { Admission } from './admission/blockers';
import { causesOf } from './causes';
import type { Controller } from './controller/verdict';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import { type Finding, judge } from './judge';
import { CRD_KEY, NAMESPACE_KEY } from './known-keys';
import { nodeNotes } from './nodes';
import { type Causes, type Note, uniqueNotes } from './notes';
import { cycleNote, inUseNote, keylessNote, pauseNote, strandedNote, tooDeepNote } from './object-notes';
import { volumeNotes } from './stakes';
import { keysOf, oldestFirst, reasonTime, summarize, type Summary, waitsForSibling } from './summary';
import type { KeyTrace, Trace } from './tree';

/** A tree's text, and its JSON, grow with the square of its depth. */
const MAX_DEPTH = 25;
/** Each key has this until the whole trace is judged. */
const UNJUDGED: Controller = { verdict: 'unknown', evidence: [] };

/** The way down to an object: how long it is, and the uids that cannot go until the object has. */
interface Path {
  depth: number;
  waiting: readonly string[];
}

const ROOT: Path = { depth: 0, waiting: [] };

export class Tracer {
  private readonly followed = new Set<string>();
  private readonly findings: Finding[] = [];
  private readonly admission: Admission;
  private readonly flags: Flags;

  constructor(private readonly inventory: Inventory) {
    this.admission = new Admission(inventory.reader);
    this.flags = inventory.reader.session.flags;
  }

  /** What holds a terminating object, or what would hold a live one. */
  async traceRoot(found: Detailed): Promise<Trace> {
    const trace = await this.trace(found, ROOT);
    if (!trace.deletionTimestamp) await this.forecast(found, trace);
    await judge(this.inventory, this.admission, this.findings);
    return trace;
  }

  private async forecast(found: Detailed, trace: Trace): Promise<void> {
    const key = isCrd(found.kind) ? CRD_KEY : isKind(found.kind, 'Namespace') && NAMESPACE_KEY;
    const { blockers, notes = [] } = key ? await causesOf(this.inventory, found, key) : { blockers: [] };
    const holding = blockers.filter(({ object }) => keysOf(object).length > 0);
    for (const [operation, objects] of [
      ['DELETE', [found, ...blockers]],
      ['UPDATE', keysOf(found.object).length > 0 ? [found, ...holding] : holding],
    ] as const) {
      for (const object of objects)
        notes.push(...(await this.admission.expected(object, { operation })).notes);
    }
    trace.notes.push(...uniqueNotes(notes));
    if (key) trace.wouldWaitFor = await this.traceAll(holding, ROOT);
  }

  /** The objects that a namespace left behind when it was forced away. Undefined if there are none. */
  async traceMissingNamespace(name: string): Promise<Trace | undefined> {
    const blockers = await this.traceAll(await this.inventory.contents(name), ROOT);
    if (blockers.length === 0) return undefined;
    await judge(this.inventory, this.admission, this.findings);
    const reason = 'removed by force before the namespace was empty';
    const controller: Controller = { verdict: 'unknown', evidence: ['the namespace no longer exists'] };
    const key = { key: NAMESPACE_KEY, manager: null, reason, controller, notes: [], blockers };
    return { ...NAMESPACE, name, uid: '', deletionTimestamp: null, finalizers: [key], notes: [] };
  }

  private async trace(found: Detailed, { depth, waiting }: Path, summary = summarize(found)): Promise<Trace> {
    const { uid, namespace = '', deletionTimestamp } = summary;
    const trace: Trace = { ...summary, finalizers: [], notes: [] };
    if (found.namespace === null) trace.notes.push(strandedNote(this.flags, namespace));
    if (waiting.includes(uid)) trace.notes.push(cycleNote(this.flags, summary));

    // Each object is followed once: owners can form cycles, and share dependents.
    const isNew = deletionTimestamp !== null && !this.followed.has(uid);
    const follow = isNew && depth < MAX_DEPTH;
    if (follow) {
      this.followed.add(uid);
      trace.notes.push(...(await this.notesOn(found, summary)));
    } else if (isNew) {
      trace.notes.push(tooDeepNote(this.flags, summary));
    }
    if (follow || !deletionTimestamp)
      trace.notes.push(...(await volumeNotes(this.inventory.reader, summary)));
    const below = { depth: depth + 1, waiting: [...waiting, uid] };
    for (const held of summary.finalizers) {
      const time = reasonTime(found.object, held.key);
      const key: KeyTrace = {
        ...held,
        ...(time && { reasonTime: time }),
        controller: UNJUDGED,
        notes: [],
        blockers: [],
      };
      const finding: Finding = { found, object: trace, key };
      trace.finalizers.push(key);
      this.findings.push(finding);
      if (follow) await this.follow(finding, waitsForSibling(summary, held), below);
    }
    return trace;
  }

  /** What holds a terminating object apart from its keys. */
  private async notesOn(found: Detailed, summary: Summary): Promise<Note[]> {
    const pauses = (found.pauses ?? []).map((pause) => pauseNote(this.flags, summary, pause));
    const notes = [...pauses, ...(await nodeNotes(this.inventory.reader, summary))];
    if (summary.finalizers.length > 0 || summary.shuttingDown) return notes;
    // Whoever finishes the deletion, such as a kubelet, does so with another delete.
    const blocked = await this.admission.expected(found, { operation: 'DELETE' });
    const all = [...blocked.notes, ...notes];
    return all.length > 0 ? all : [keylessNote(this.flags, summary)];
  }

  /** A key that only waits for another has the causes of that one. */
  private async follow(finding: Finding, waits: boolean, path: Path): Promise<void> {
    const { found, key } = finding;
    const causes = waits ? { blockers: [] } : await causesOf(this.inventory, found, key.key);
    key.blockers = await this.traceBlockers(causes, path);
    key.notes = [...(causes.notes ?? [])];
    finding.causes = causes;
  }

  private async traceBlockers({ blockers, manual, released }: Causes, path: Path): Promise<Trace[]> {
    return this.traceAll(blockers, released ? { ...path, waiting: [] } : path, async (found, live) =>
      manual ? [inUseNote(this.flags, live)] : (await this.admission.actual(found)).notes,
    );
  }

  /** `whyLive` says why an object has not been deleted yet. */
  private async traceAll(
    all: readonly Detailed[],
    path: Path,
    whyLive?: (found: Detailed, summary: Summary) => Promise<Note[]>,
  ): Promise<Trace[]> {
    const sorted = all.map((found) => ({ found, summary: summarize(found) }));
    sorted.sort((a, b) => oldestFirst(a.summary, b.summary));
    const traces: Trace[] = [];
    for (const { found, summary } of sorted) {
      const trace = await this.trace(found, path, summary);
      if (whyLive && !summary.deletionTimestamp) trace.notes.push(...(await whyLive(found, summary)));
      traces.push(trace);
    }
    return traces;
  }
}
