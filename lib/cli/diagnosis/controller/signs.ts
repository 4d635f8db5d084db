// The marks that programs leave on an object: their names in its managed fields and Events, and the times.
import { deletedAt, type KubeObject, type Resource } from '../../../base/object';
import { groupBy, listAt, textAt, valueAt } from '../../fields';
import type { Found } from '../../session';
import { sharedNamespace } from '../../suggest';
import type { ClusterReader } from '../reader';
import { EVENT, eventTime, isRemovalEvent } from '../reports';
import { keysOf, keyWriter, reasonWriter } from '../summary';

/** Longer than most controllers' longest backoff. */
export const RECENT_MS = 20 * 60_000;

/** People's tools, this command, and the parts of Kubernetes that touch objects whoever owns their keys. */
const BYSTANDER =
  /^(kubectl.*|helm|k9s|kube-finalizers|before-first-apply|kubelet|kube-(apiserver|controller-manager|scheduler)|default-scheduler|garbage-collector-controller)$/;

export interface Sign {
  /** What the program did: added the key, explained it, wrote the status or something else, or sent an Event. */
  act: 'key' | 'reason' | 'status' | 'write' | 'event';
  /** The name that it gave. Empty if it gave none. */
  by: string;
  time: number;
  /** Whether it also wrote the spec, as whoever applies a manifest does. */
  author?: boolean;
}

interface Heard {
  uid: string;
  by: string;
  /** The Pod that sent it, where the sender says so. */
  instance: string;
  message: string;
  time: number;
}

/** What the managed fields show. */
export function writesTo(object: KubeObject, key: string): Sign[] {
  const [adder, explainer] = [keyWriter(object, key), reasonWriter(object, key)];
  const signs = listAt(object, 'metadata', 'managedFields').flatMap((entry): Sign[] => {
    const sign = {
      by: textAt(entry, 'manager'),
      time: Date.parse(textAt(entry, 'time')),
      author: Boolean(valueAt(entry, 'fieldsV1', 'f:spec')),
    };
    const acts: Sign['act'][] = entry === adder ? ['key'] : [];
    if (entry === explainer) acts.push('reason');
    if (!BYSTANDER.test(sign.by)) {
      if (valueAt(entry, 'fieldsV1', 'f:status')) acts.push('status');
      else if (sign.time > deletedAt(object)) acts.push('write');
    }
    return acts.map((act) => ({ ...sign, act }));
  });
  // A key that has no manager came with the object, or from an admission webhook.
  const created = Date.parse(textAt(object, 'metadata', 'creationTimestamp'));
  return adder ? signs : [...signs, { act: 'key', by: '', time: created }];
}

/** Who sent Events of any type about objects of one kind, by uid. Undefined if Events cannot be listed. */
export async function eventsAbout(
  reader: ClusterReader,
  { kind }: Resource,
  objects: readonly Found[],
  key: string,
): Promise<((object: KubeObject) => Sign[]) | undefined> {
  const namespace = reader.scopeFor(sharedNamespace(objects.map(({ object }) => object.metadata ?? {})));
  const options = { namespace, fieldSelector: `involvedObject.kind=${kind}` };
  const heard = await reader.list(EVENT, options, toHeard);
  if (!heard) return undefined;
  const byUid = groupBy(heard, ({ uid }) => uid);
  return (object) =>
    (byUid.get(object.metadata?.uid ?? '') ?? []).flatMap(({ by, instance, message, time }): Sign[] => {
      if (BYSTANDER.test(by) && !message.includes(key)) return [];
      return [by, ...(instance ? [instance] : [])].map((name) => ({ act: 'event', by: name, time }));
    });
}

/**
 * The latest write to any object of the kind that holds the key. A controller may be at work on others while
 * these wait. null if there is none, and undefined if the kind cannot be listed.
 */
export function latestWrite(
  reader: ClusterReader,
  kind: Resource,
  key: string,
): Promise<Sign | null | undefined> {
  return reader.once(`latest write ${JSON.stringify([kind.apiVersion, kind.kind, key])}`, async () => {
    let latest: Sign | undefined;
    const complete = await reader.forEach(kind, { metadataOnly: true }, (object) => {
      if (keysOf(object).includes(key))
        latest = latestOf([...(latest ? [latest] : []), ...writesTo(object, key)]);
    });
    return complete ? (latest ?? null) : undefined;
  });
}

export function latestOf(signs: readonly Sign[]): Sign | undefined {
  return signs.reduce<Sign | undefined>(
    (best, sign) => (sign.time > (best?.time ?? 0) ? sign : best),
    undefined,
  );
}

export function isBystander({ by }: Sign): boolean {
  return BYSTANDER.test(by);
}

function toHeard(event: KubeObject): Heard | undefined {
  if (isRemovalEvent(event)) return undefined;
  return {
    uid: textAt(event, 'involvedObject', 'uid'),
    by: textAt(event, 'source', 'component') || textAt(event, 'reportingComponent'),
    instance: textAt(event, 'source', 'component') === 'kubelet' ? '' : textAt(event, 'reportingInstance'),
    message: textAt(event, 'message'),
    time: Date.parse(eventTime(event)),
  };
}
