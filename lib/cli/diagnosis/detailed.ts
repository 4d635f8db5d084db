// An object's metadata, with what `withDetails` adds to it.
import type { Found } from '../session';
import type { Answer } from './reader';
import type { Report } from './reports';

export interface NodeState {
  name: string;
  /** Such as `no longer exists`. null if it is Ready, or could not be read. */
  problem: string | null;
}

export interface Pause {
  place: 'annotation' | 'label' | 'field';
  name: string;
}

export interface Detailed extends Found {
  /** null if its namespace no longer exists. Nothing can be created in one that is `closed` by its deletion. */
  namespace?: Answer<{ labels: Record<string, string>; closed: boolean }>;
  /** A Namespace's `spec.finalizers`. */
  specKeys?: string[];
  /** Where a Pod runs, or a VolumeAttachment attaches. */
  node?: NodeState;
  reports?: Report[];
  pauses?: Pause[];
}
