// An object, its keys, and the objects that they wait for. These types are `why`'s JSON output.
import type { Advice } from './advice';
import type { Controller } from './controller/verdict';
import type { Note } from './notes';
import type { KeySummary, Summary } from './summary';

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

/** Every object in the trace, parents first. */
export function* objectsOf(trace: Trace): Generator<Trace> {
  yield trace;
  for (const { blockers } of trace.finalizers) for (const blocker of blockers) yield* objectsOf(blocker);
  for (const object of trace.wouldWaitFor ?? []) yield* objectsOf(object);
}
