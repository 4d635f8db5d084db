// What the judges ask of one life. See history.ts for its shape; `calls` are its calls to the cloud, in order.
import { AFTER, keysOf, owedBy, REGISTERED } from './keys';

export const isLive = (object) => object !== undefined && !object.metadata.deletionTimestamp;
export const holds = (object, key) => object !== undefined && keysOf(object).includes(key);
export const last = ({ versions }) => versions.at(-1);

/** The object as it was stored at a revision, or undefined if it was gone. */
export const storedAt = ({ versions, goneAt }, revision) =>
  revision >= goneAt ? undefined : versions.findLast((version) => version.revision <= revision)?.object;

/** Each write, as { before, after, revision }, and the revision before as `basis`. The deletion has no `after`. */
export function writes({ versions, goneAt }) {
  const all = goneAt ? [...versions, { revision: goneAt }] : versions;
  return all.slice(1).map(({ object, revision }, i) => ({
    before: all[i].object,
    basis: all[i].revision,
    after: object,
    revision,
  }));
}

export const terminatingAt = ({ versions }) => versions.find(({ object }) => !isLive(object))?.revision;

/** The server deletes an object some time after a write has emptied its list, and other writes can come between. */
const isForce = ({ force }, { after, basis }) => (force?.empties ? !after : basis === force?.basis);

/** The writes that took a key away, but for a user's force. A live object's deletion is the server's doing. */
export const removals = (life, key) =>
  writes(life).filter(
    ({ before, after, basis }) =>
      holds(before, key) &&
      !holds(after, key) &&
      (after || !isLive(before)) &&
      !isForce(life, { after, basis }),
  );

/** A user forced this key. Or it was not on the list, and the user forced a later key, or all that stood for it. */
export function waived(life, key) {
  if (!life.force) return false;
  const { keys, basis } = life.force;
  const before = storedAt(life, basis);
  if (keys.includes(key)) return true;
  if (holds(before, key)) return false;
  const stays = (other) => holds(before, other) && !keys.includes(other);
  return keys.some((forced) => AFTER[forced]?.includes(key)) || !REGISTERED.some(stays);
}

export const cleanups = ({ calls }) => calls.filter(({ verb }) => verb === 'remove');
export const isProvision = ({ verb, outcome }) => verb === 'provision' && outcome === 'done';
export const ends = (key) => (call) => call.key === key && call.outcome === 'done';

/** The keys of a gone object whose cleanup did not finish after it was last provisioned. */
export function leakedKeys(life) {
  const provisioned = life.calls.findLastIndex(isProvision);
  if (!life.goneAt || provisioned < 0) return [];
  return owedBy(last(life).object).filter((key) => life.calls.findLastIndex(ends(key)) < provisioned);
}

export const goneWhileLive = (life) => life.goneAt && isLive(last(life).object);
export const deletedPastKeys = (life) => goneWhileLive(life) && keysOf(last(life).object).length > 0;

/**
 * The server's add/delete race. The object held no key at some moment after the DELETE was sent, then gained one, and went
 * without ever being marked as terminating. No patch can do that, and the operators may not delete.
 */
export const raced = (life) =>
  deletedPastKeys(life) &&
  writes(life).some(({ before, revision }) => keysOf(before).length === 0 && revision > life.deleteSentAt);

/**
 * The server's other race. After a patch removes an object's last key, the server deletes it by name alone, so
 * the slower of two such patches can take a namesake. Nobody had asked for this one to go, and it never
 * was terminating, so no patch of its own can have ended it.
 */
export const mistaken = (life) =>
  goneWhileLive(life) && life.isNamesake && !(life.deleteSentAt < life.goneAt);

export function withCalls(lives, calls) {
  const byUid = new Map(lives.map((life) => [life.uid, { ...life, calls: [] }]));
  for (const call of calls) byUid.get(call.uid)?.calls.push(call);
  return [...byUid.values()];
}

export function groupBy(items, nameOf) {
  const groups = new Map();
  for (const item of items) {
    const name = nameOf(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

/** For each check, the lives that it holds for. */
export const apply = (checks, lives) =>
  Object.fromEntries(Object.entries(checks).map(([name, check]) => [name, lives.filter(check)]));
