// Follows an object's keys down to the objects that they wait for. These types are `why`'s JSON output.
import { describeRef } from '../../base/object';
import { isKind, NAMESPACE } from '../kinds';
import { commandLine, type Found, wordsFor } from '../session';
import { causesOf, type Note, type Step } from './causes';
import type { Inquiry } from './inquiry';
import { knownKey, NAMESPACE_KEY } from './known-keys';
import { type KeySummary, oldestFirst, summarize, type Summary } from './summary';

export interface KeyTrace extends KeySummary {
  notes: Note[];
  blockers: Trace[];
  next?: Step;
}

export interface Trace extends Summary {
  finalizers: KeyTrace[];
  notes: Note[];
}

export class Tracer {
  private readonly traced = new Set<string>();

  constructor(private readonly inquiry: Inquiry) {}

  /** `ancestors` are the uids of the objects that wait for this one. */
  async trace(found: Found, ancestors: readonly string[] = []): Promise<Trace> {
    const summary = summarize(found);
    const { uid, namespace, deletionTimestamp } = summary;
    const trace: Trace = { ...summary, finalizers: [], notes: [] };
    if (namespace && (await this.inquiry.namespace(namespace)) === null)
      trace.notes.push(this.stranded(namespace));
    if (deletionTimestamp && summary.finalizers.length === 0) trace.notes.push(this.keyless(summary));
    if (ancestors.includes(uid)) trace.notes.push(this.cycle(summary));

    // Each object is followed once: owners can form cycles, and share dependents.
    const follow = deletionTimestamp !== null && !this.traced.has(uid);
    this.traced.add(uid);
    for (const key of summary.finalizers) {
      const leaf = { ...key, notes: [], blockers: [] };
      trace.finalizers.push(follow ? await this.traceKey(found, key, [...ancestors, uid]) : leaf);
    }
    return trace;
  }

  /** The objects that a namespace left behind when it was forced away. Undefined if there are none. */
  async traceMissingNamespace(name: string): Promise<Trace | undefined> {
    const blockers = await this.traceAll(await this.inquiry.contents(name), []);
    if (blockers.length === 0) return undefined;
    const reason = 'removed by force before the namespace was empty';
    const key = { key: NAMESPACE_KEY, manager: null, reason, notes: [], blockers };
    return { ...NAMESPACE, name, uid: '', deletionTimestamp: null, finalizers: [key], notes: [] };
  }

  private async traceKey(found: Found, key: KeySummary, ancestors: string[]): Promise<KeyTrace> {
    const causes = await causesOf(this.inquiry, found, key.key);
    const { notes = [] } = causes;
    const blockers = await this.traceAll(causes.blockers, ancestors);
    if (causes.manual)
      for (const blocker of blockers) if (!blocker.deletionTimestamp) blocker.notes.push(this.user(blocker));
    const explained =
      notes.some(({ next }) => next) ||
      blockers.some(({ deletionTimestamp }) => deletionTimestamp ?? causes.manual);
    return { ...key, notes, blockers, next: explained ? undefined : this.stepFor(summarize(found), key) };
  }

  private async traceAll(all: readonly Found[], ancestors: readonly string[]): Promise<Trace[]> {
    const sorted = all.map((found) => ({ found, summary: summarize(found) }));
    sorted.sort((a, b) => oldestFirst(a.summary, b.summary));
    const traces: Trace[] = [];
    for (const { found } of sorted) traces.push(await this.trace(found, ancestors));
    return traces;
  }

  private stepFor(summary: Summary, { key, manager, reason }: KeySummary): Step {
    const known = knownKey(key);
    if (known) {
      const unseen =
        this.inquiry.gaps.length > 0
          ? ' What holds it may also be among the kinds that could not be read.'
          : '';
      return { advice: known.next + unseen, commands: [] };
    }
    const owner = `the controller that owns ${key}${manager ? ` (added by ${manager})` : ''}`;
    const first = reason
      ? `Deal with the reason given by ${owner}, and check that it still runs.`
      : `Check that ${owner} is running, and read its log.`;
    return {
      advice: `${first} If it can never finish, skip its cleanup:`,
      commands: [this.removal(summary, key)],
    };
  }

  private stranded(namespace: string): Note {
    const advice =
      `Objects in ${namespace} cannot be changed while the namespace is missing. ` +
      'Create it, and delete it again, so that their cleanup can finish:';
    const commands = ['create', 'delete'].map((verb) => this.kubectl(verb, 'namespace', namespace));
    return { message: `stranded: namespace ${namespace} no longer exists`, next: { advice, commands } };
  }

  private keyless(summary: Summary): Note {
    const commands = [this.kubectl('describe', ...wordsFor(summary))];
    if (!isKind(summary, 'Pod')) {
      return {
        message: 'no key holds it',
        next: { advice: 'It should go in a moment. If it stays, read its Events:', commands },
      };
    }
    return {
      message: "no key holds it: it waits for its node's kubelet to confirm that its containers have stopped",
      next: { advice: 'If the Pod outlasts its grace period, check that its node is Ready:', commands },
    };
  }

  private cycle(summary: Summary): Note {
    const advice = 'These objects wait for each other. Let one of them go first:';
    return {
      message: 'a cycle: it is waiting for itself',
      next: { advice, commands: [this.removal(summary, 'foregroundDeletion')] },
    };
  }

  private user(summary: Summary): Note {
    const advice = `Delete ${describeRef(summary)} once you no longer need it:`;
    return {
      message: 'still in use',
      next: { advice, commands: [this.kubectl('delete', ...wordsFor(summary))] },
    };
  }

  private removal(summary: Summary, key: string): string {
    const { session } = this.inquiry;
    return commandLine(session, session.flags.program, 'remove', ...wordsFor(summary), '--key', key);
  }

  private kubectl(...words: string[]): string {
    return commandLine(this.inquiry.session, 'kubectl', ...words);
  }
}
