// The Events about objects. They give reasons, and show who is at work.
import type { KubeObject } from '../../base/object';
import { textAt } from '../fields';
import { type Found, OWN_NAME } from '../session';
import { sharedNamespace } from '../suggest';
import type { ClusterReader } from './reader';

const EVENT = { apiVersion: 'v1', kind: 'Event' };

export interface Heard {
  uid: string;
  by: string;
  /** The Pod that sent it, where the sender says so. */
  instance: string;
  isWarning: boolean;
  reason: string;
  message: string;
  /** When it last happened. */
  time: string;
}

/** For objects of one kind. Undefined if Events cannot be listed. */
export async function eventsAbout(
  reader: ClusterReader,
  objects: readonly [Found, ...Found[]],
): Promise<((object: KubeObject) => Heard[]) | undefined> {
  const { kind } = objects[0].kind;
  const namespace = reader.scopeFor(sharedNamespace(objects.map(({ object }) => object.metadata ?? {})));
  const byUid = await reader.index(
    EVENT,
    { namespace, fieldSelector: `involvedObject.kind=${kind}` },
    toHeard,
    'uid',
  );
  return byUid && ((object) => byUid.get(object.metadata?.uid ?? '') ?? []);
}

function toHeard(event: KubeObject): Heard | undefined {
  const [component, reason] = [textAt(event, 'source', 'component'), textAt(event, 'reason')];
  // The record that `remove` leaves is no controller's word, and says nothing of the keys that stay.
  if (component === OWN_NAME && reason === 'FinalizerRemoved') return undefined;
  return {
    uid: textAt(event, 'involvedObject', 'uid'),
    by: component || textAt(event, 'reportingComponent'),
    instance: component === 'kubelet' ? '' : textAt(event, 'reportingInstance'),
    isWarning: textAt(event, 'type') === 'Warning',
    reason,
    message: textAt(event, 'message'),
    time:
      textAt(event, 'series', 'lastObservedTime') ||
      textAt(event, 'lastTimestamp') ||
      textAt(event, 'eventTime') ||
      textAt(event, 'metadata', 'creationTimestamp'),
  };
}
