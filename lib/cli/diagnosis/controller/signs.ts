// The marks that programs leave on an object: their names in its managed fields and Events, and the times.
import { deletedAt, type KubeObject, type Resource } from '../../../base/object';
import { createdAt, groupBy, listAt, textAt, valueAt } from '../../fields';
import { typeName } from '../../kinds';
import { OWN_NAME } from '../../session';
import { AUTHORED } from '../../trim';
import type { Heard } from '../events';
import type { ClusterReader } from '../reader';
import { keysOf, keyWriter, reasonWriter } from '../summary';

/** Longer than most controllers' longest backoff. */
export const RECENT_MS = 20 * 60_000;

const PERSON = /^(kubectl.*|oc|helm|k9s|Mozilla)$/;
/** The parts of Kubernetes that touch objects whoever owns their keys. */
const KUBERNETES =
  /^(before-first-apply|kubelet|kube-(apiserver|controller-manager|scheduler)|default-scheduler|(garbage-collector|node)-controller)$/;

export interface Sign {
  /** What the program did: added the key, explained it, wrote the status or something else, or sent an Event. */
  act: 'key' | 'reason' | 'status' | 'write' | 'event';
  /** The name that it gave. Empty if it gave none. */
  by: string;
  time: number;
  /** Whether it also wrote the spec or the data, as whoever applies a manifest does. */
  author?: boolean;
  /** The object's other keys that were added under the same name. Few of a kind's many signs are asked for them. */
  otherKeys?: () => string[];
}

export function signsOn(object: KubeObject, events: readonly Heard[], key: string): Sign[] {
  return [...writesTo(object, key), ...senders(events, key)];
}

/** What the managed fields show. */
function writesTo(object: KubeObject, key: string): Sign[] {
  const [adder, explainer] = [keyWriter(object, key), reasonWriter(object, key)];
  const signs = listAt(object, 'metadata', 'managedFields').flatMap((entry): Sign[] => {
    const sign = {
      by: textAt(entry, 'manager'),
      time: Date.parse(textAt(entry, 'time')),
      author: AUTHORED.some((path) => valueAt(entry, 'fieldsV1', ...path)),
      otherKeys: () => keysOf(object).filter((other) => other !== key && keyWriter(object, other) === entry),
    };
    const acts: Sign['act'][] = entry === adder ? ['key'] : [];
    if (entry === explainer) acts.push('reason');
    if (!isBystander(sign)) {
      if (valueAt(entry, 'fieldsV1', 'f:status')) acts.push('status');
      // A GitOps tool goes on applying an object that is being deleted.
      else if (!sign.author && sign.by !== OWN_NAME && sign.time >= deletedAt(object)) acts.push('write');
    }
    return acts.map((act) => ({ ...sign, act }));
  });
  // A key that has no manager came with the object, or from an admission webhook.
  return adder ? signs : [...signs, { act: 'key', by: '', time: createdAt(object) }];
}

/** What an object's Events show. */
function senders(events: readonly Heard[], key: string): Sign[] {
  return events.flatMap(({ by, instance, message, time }): Sign[] => {
    if (isKubernetes({ by }) && !message.includes(key)) return [];
    return [by, ...(instance ? [instance] : [])].map((name) => ({
      act: 'event',
      by: name,
      time: Date.parse(time),
    }));
  });
}

/**
 * By key, each program's latest write to any object of the kind that holds it. A controller may be at work on others while
 * some wait. Undefined if the kind cannot be listed.
 */
export function latestWrites(
  reader: ClusterReader,
  kind: Resource,
): Promise<Map<string, Sign[]> | undefined> {
  return reader.once(`latest writes ${typeName(kind)}`, async () => {
    const byKey = new Map<string, Sign[]>();
    const complete = await reader.forEach(kind, { metadataOnly: true }, (object) => {
      for (const key of keysOf(object))
        byKey.set(key, latestOfEach([...(byKey.get(key) ?? []), ...writesTo(object, key)]));
    });
    return complete ? byKey : undefined;
  });
}

/** The latest of each program's signs of each sort, the newest first. */
export function latestOfEach(signs: readonly Sign[]): Sign[] {
  const newest = signs.toSorted((a, b) => (b.time || 0) - (a.time || 0));
  return [...groupBy(newest, ({ act, by }) => `${act} ${by}`).values()].map(([first]) => first);
}

/** Tools that apply, restore or police objects leave signs too, and add the keys of other controllers. */
export function isOwnWork({ act, author }: Sign): boolean {
  return act !== 'event' && !author;
}

export function isPerson({ by }: Pick<Sign, 'by'>): boolean {
  return PERSON.test(by);
}

export function isKubernetes({ by }: Pick<Sign, 'by'>): boolean {
  return KUBERNETES.test(by);
}

export function isBystander(sign: Pick<Sign, 'by'>): boolean {
  return isPerson(sign) || isKubernetes(sign);
}

/** Whether a part of the control plane added the key. A managed cluster hides those. */
export function isControlPlanes({ act, by }: Sign): boolean {
  return act === 'key' && /^(kube|cloud)-(controller-manager|scheduler|apiserver)$/.test(by);
}
