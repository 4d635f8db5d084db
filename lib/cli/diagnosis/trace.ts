// Follows an object's keys down to the objects that they wait for. These types are `why`'s JSON output.
import { hasFinalizer } from '../../base/object';
import type { Flags } from '../arguments';
import { isCrd, isKind, NAMESPACE } from '../kinds';
import { Admission, type Blocked } from './admission/blockers';
import {
  type Advice,
  adviseOn,
  cycleNote,
  inUseNote,
  keylessNote,
  strandedNote,
  tooDeepNote,
} from './advice';
import { causesOf } from './causes';
import { missingRights } from './controller/rights';
import { assessController, type Controller } from './controller/verdict';
import type { Detailed } from './details';
import type { Inventory } from './inventory';
import { ATTACHER, CRD_KEY, knownKey, NAMESPACE_KEY } from './known-keys';
import { nodeNotes } from './nodes';
import { type Causes, type Note, uniqueNotes } from './notes';
import { keysOf, type KeySummary, oldestFirst, reasonTime, summarize, type Summary } from './summary';

/** A tree's text, and its JSON, grow with the square of its depth. */
const MAX_DEPTH = 25;

export interface KeyTrace extends KeySummary, Advice {
  /** When the writer of `reason` last changed the object. */
  reasonTime?: string;
  controller: Controller;
  notes: Note[];
  blockers: Trace[];
}

export interface Trace extends Summary {
  finalizers: KeyTrace[];
  notes: Note[];
  /** For a live Namespace or CRD: the objects of it that hold keys. */
  wouldWaitFor?: Trace[];
}

/** The way down to an object: how long it is, and the uids that cannot go until the object has. */
interface Path {
  depth: number;
  waiting: readonly string[];
}

const ROOT: Path = { depth: 0, waiting: [] };

export class Tracer {
  private readonly followed = new Set<string>();
  private readonly admission: Admission;
  private readonly flags: Flags;

  constructor(private readonly inventory: Inventory) {
    this.admission = new Admission(inventory.reader);
    this.flags = inventory.reader.session.flags;
  }

  /** What holds a terminating object, or what would hold a live one. */
  async traceRoot(found: Detailed): Promise<Trace> {
    const trace = await this.trace(found, ROOT);
    if (trace.deletionTimestamp) return trace;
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
    return key ? { ...trace, wouldWaitFor: await this.traceAll(holding, ROOT) } : trace;
  }

  /** The objects that a namespace left behind when it was forced away. Undefined if there are none. */
  async traceMissingNamespace(name: string): Promise<Trace | undefined> {
    const blockers = await this.traceAll(await this.inventory.contents(name), ROOT);
    if (blockers.length === 0) return undefined;
    const reason = 'removed by force before the namespace was empty';
    const controller: Controller = { verdict: 'unknown', evidence: ['the namespace no longer exists'] };
    const key = { key: NAMESPACE_KEY, manager: null, reason, controller, notes: [], blockers };
    return { ...NAMESPACE, name, uid: '', deletionTimestamp: null, finalizers: [key], notes: [] };
  }

  private async trace(found: Detailed, { depth, waiting }: Path, summary = summarize(found)): Promise<Trace> {
    const { uid, namespace = '', deletionTimestamp } = summary;
    const trace: Trace = { ...summary, finalizers: [], notes: [] };
    if (found.namespaceLabels === null) trace.notes.push(strandedNote(this.flags, namespace));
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
    for (const key of summary.finalizers) {
      const { verdict, evidence } = await assessController(this.inventory.reader, key, [found]);
      const time = reasonTime(found.object, key.key);
      const leaf = {
        ...key,
        ...(time && { reasonTime: time }),
        controller: { verdict, evidence },
        notes: [],
        blockers: [],
      };
      const below = { depth: depth + 1, waiting: [...waiting, uid] };
      trace.finalizers.push(follow ? await this.followKey(found, trace, summary, leaf, below) : leaf);
    }
    return trace;
  }

  /** What holds a terminating object apart from its keys. */
  private async notesOn(found: Detailed, summary: Summary): Promise<Note[]> {
    const notes = await nodeNotes(this.inventory.reader, summary);
    if (summary.finalizers.length > 0 || summary.shuttingDown) return notes;
    // Whoever finishes the deletion, such as a kubelet, does so with another delete.
    const blocked = await this.admission.expected(found, { operation: 'DELETE' });
    const all = [...blocked.notes, ...notes];
    return all.length > 0 ? all : [keylessNote(this.flags, summary)];
  }

  private async followKey(
    found: Detailed,
    owner: Trace,
    summary: Summary,
    leaf: KeyTrace,
    path: Path,
  ): Promise<KeyTrace> {
    const causes = await causesOf(this.inventory, found, leaf.key);
    const blockers = await this.traceBlockers(causes, path);
    const blocked = await this.blockedRemoval(found, leaf.key);
    const key = { ...leaf, notes: [...blocked.notes, ...(causes.notes ?? [])], blockers };
    const hasStep = (notes: readonly Note[] = []): boolean => notes.some(({ next }) => next);
    if (
      hasStep(causes.notes) ||
      blockers.some(({ deletionTimestamp, notes }) => deletionTimestamp ?? hasStep(notes))
    )
      return key;

    const known = knownKey(key.key);
    if (known) {
      if (blocked.forEveryone || (known === ATTACHER && hasStep(owner.notes)) || summary.shuttingDown)
        return key;
      const unread =
        this.inventory.gaps.length > 0
          ? ' What holds it may also be among the kinds that could not be read.'
          : '';
      return { ...key, next: causes.otherwise ?? { advice: known.next + unread, commands: [] } };
    }
    // A controller that cannot write is not to blame. One that is gone stays gone when the webhook is mended.
    const { verdict } = key.controller;
    if (summary.shuttingDown || (blocked.forEveryone && (verdict === 'running' || verdict === 'unknown')))
      return key;
    return this.advise(found, summary, key);
  }

  private async advise(found: Detailed, summary: Summary, key: KeyTrace): Promise<KeyTrace> {
    const { reader } = this.inventory;
    const assessment = await assessController(reader, key, [found]);
    const { verdict, evidence, workload } = assessment;
    const denied =
      verdict === 'running' && workload ? await missingRights(reader, workload, summary) : undefined;
    const controller = { verdict, evidence: denied ? [...evidence, `but ${denied}`] : evidence };
    return { ...key, controller, ...adviseOn(this.flags, summary, key, assessment, denied) };
  }

  private blockedRemoval(found: Detailed, key: string): Promise<Blocked> {
    if (hasFinalizer(found.object, key)) return this.admission.actual(found, key);
    const subresource = found.specKeys?.includes(key) ? 'finalize' : undefined;
    return this.admission.expected(found, { operation: 'UPDATE', subresource });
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
