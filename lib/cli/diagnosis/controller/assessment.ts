// What is known about a key's controller.
import type { Step } from '../../layout';
import type { Workload } from './workloads';

export interface Gone {
  /** How long it is until nothing has been heard of it for long enough. */
  waitMs: number;
  /** The namespaces in which it left traces. */
  homes: string[];
  /** Who could still be its controller, although little says so. */
  suspects: string[];
  /** Whether a person's tool wrote the key, and nothing shows that it ever had a controller. */
  byHand: boolean;
}

export interface Controller {
  verdict: 'running' | 'down' | 'absent' | 'unknown';
  evidence: string[];
}

/** A right that a workload lacks, without which it cannot remove the key. */
export interface Denial {
  workload: Workload;
  /** Such as `buckets.demo.example.com`. */
  resource: string;
  text: string;
}

export interface Assessment extends Controller {
  /** What runs it; under `unknown`, what may. */
  workloads: Workload[];
  /** Under `running`: the others that could be it. */
  rivals?: Workload[];
  /** What brings it back, if it is down; under `unknown`, if the only candidate is. */
  fix?: Step | undefined;
  denied?: Denial | undefined;
  /** Under `down`: whether it has no Pod at all, and every look-up could be made. */
  isPodless?: boolean;
  /** Set if it looks gone. That is certain enough for `absent` only if there is no candidate at all. */
  gone?: Gone;
  /** Under `unknown`: whether it seems to run outside the cluster, or look-ups failed. */
  unseen?: 'outside' | 'unread' | undefined;
}
