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
  /** Its namespace's labels; null if the namespace no longer exists. */
  namespaceLabels?: Answer<Record<string, string>>;
  /** Whether its namespace is being deleted, so that nothing can be created there. */
  namespaceClosed?: boolean;
  /** A Namespace's `spec.finalizers`. */
  specKeys?: string[];
  /** Where a Pod runs, or a VolumeAttachment attaches. */
  node?: NodeState;
  reports?: Report[];
  pauses?: Pause[];
}
