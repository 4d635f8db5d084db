import type { Step } from '../layout';
import type { Detailed } from './details';

/** A finding. */
export interface Note {
  message: string;
  /** The server's own words for it. */
  serverMessage?: string | undefined;
  next?: Step;
}

/** What a key waits for. */
export interface Causes {
  blockers: Detailed[];
  notes?: Note[];
  /** Whether it is for the user to delete a live blocker. Otherwise Kubernetes does. */
  manual?: boolean;
  /** Whether the blockers let go by cleanup of their own, and need not disappear. Such a wait is no cycle. */
  released?: boolean;
  isHold?: boolean;
  /** Whether a Job that was started for the cleanup has yet to end. */
  hasJob?: boolean;
}

export function uniqueNotes(notes: readonly Note[]): Note[] {
  return [...new Map(notes.map((note) => [note.message, note])).values()];
}
