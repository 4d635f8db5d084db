// What the judges ask of one life. See history.ts for its shape; `calls` are its calls to the cloud, in order.
import { AFTER, keysOf, REGISTERED, wantedBy } from './keys';
import { keysUnder, namesOf, RELEASES } from './releases';

const ADVICE =
  /^blocked: waiting for \S+, which is missing.* run `kubectl finalizers (remove [^`]* --key (\S+))`/;

export const isLive = (object) => object !== undefined && !object.metadata.deletionTimestamp;
export const holds = (object, key) => object !== undefined && keysOf(object).includes(key);
/** Under any name that some release has for it. */
export const holdsAny = (object, key) => namesOf(key).some((name) => holds(object, name));
export const last = ({ versions }) => versions.at(-1);

/** The state in a key's `catch-up.` record, unless that was copied from another object. */
export function recordOn(object, name) {
  const [state, uid] = object?.metadata.annotations?.[`catch-up.${name}`]?.split(' ') ?? [];
  return uid === object?.metadata.uid ? state : undefined;
}

/** The commands that a terminating object's `pending.` annotations give, and the missing key that each skips. */
export function adviceOn(object) {
  return Object.entries((!isLive(object) && object.metadata.annotations) || {}).flatMap(([name, text]) => {
    const match = name.startsWith('pending.') && ADVICE.exec(text);
    return match ? [{ words: match[1].split(' '), name: match[2] }] : [];
  });
}

/** The object as it was stored at a revision, or undefined if it was gone. */
export const storedAt = ({ versions, goneAt }, revision) =>
  revision >= goneAt ? undefined : versions.findLast((version) => version.revision <= revision)?.object;

/** Each write, as { before, after, revision, at }, and the revision before as `basis`. The deletion has no `after`. */
export function writes({ versions, goneAt, goneTime }) {
  const all = goneAt ? [...versions, { revision: goneAt, at: goneTime }] : versions;
  return all.slice(1).map(({ object, revision, at }, i) => ({
    before: all[i].object,
    basis: all[i].revision,
    after: object,
    revision,
    at,
  }));
}

export const terminatingAt = ({ versions }) => versions.find(({ object }) => !isLive(object))?.revision;

/** The server deletes an object some time after a write has emptied its list, and other writes can come between. */
const isForce = ({ force }, { after, basis }) => (force?.empties ? !after : basis === force?.basis);

const isRelease = ({ releasedDuring = [] }, name, { revision }) =>
  releasedDuring.some((span) => span.name === name && span.from < revision && revision <= span.to);

/** The writes that took a name off the list. A live object's deletion is the server's doing. */
const losses = (life, name) =>
  writes(life).filter(
    ({ before, after }) => holds(before, name) && !holds(after, name) && (after || !isLive(before)),
  );

/** Those of them that were an operator's. */
export const removals = (life, name) =>
  losses(life, name).filter((write) => !isForce(life, write) && !isRelease(life, name, write));

/** The write that stored the administrator's skip of a missing key. */
function skipOf(life, key) {
  const names = (life.skips ?? []).map(({ name }) => name).filter((name) => namesOf(key).includes(name));
  return writes(life).find(({ after }) => names.some((name) => recordOn(after, name) === 'skipped'));
}

/** The write by which a person removed this very key, or skipped it. */
export function calledOff(life, key) {
  const forced = namesOf(key).filter((name) => life.force?.keys.includes(name));
  return (
    forced.flatMap((name) => losses(life, name)).find((write) => isForce(life, write)) ?? skipOf(life, key)
  );
}

/** The administrator skipped the key, or took the last of its names off a terminating object after a rollback. */
export const skippedByHand = (life, key) =>
  skipOf(life, key) !== undefined ||
  namesOf(key).some((name) =>
    losses(life, name).some(
      (write) => isRelease(life, name, write) && !isLive(write.before) && !holdsAny(write.after, key),
    ),
  );

/** A user forced this key. Or it was not on the list, and the user forced a later key, or all that stood for it. */
export function waived(life, key) {
  if (!life.force) return false;
  const { keys: names, basis } = life.force;
  const [before, keys] = [storedAt(life, basis), names.flatMap(keysUnder)];
  if (keys.includes(key)) return true;
  if (holdsAny(before, key)) return false;
  const stays = (other) => holds(before, other) && !names.includes(other);
  return keys.some((forced) => AFTER[forced]?.includes(key)) || !REGISTERED.some(stays);
}

/** Some person's act accounts for a cleanup that did not finish. */
export const excused = (life, key) => waived(life, key) || skippedByHand(life, key);

export const cleanups = ({ calls }) => calls.filter(({ verb }) => verb === 'remove');
export const isProvision = ({ verb }) => verb === 'provision';
export const ends = (key) => (call) => call.key === key && call.outcome === 'done';

const provides = (key) => (call) => isProvision(call) && key in RELEASES[call.release];

/** The cleanups that the object wants, and for which some release has provisioned it. */
export const owedKeys = (life) => wantedBy(last(life).object).filter((key) => life.calls.some(provides(key)));

/** The keys of a gone object whose cleanup did not finish after it was last provisioned. */
export function leakedKeys(life) {
  const { calls, goneAt } = life;
  const isLeft = (key) => calls.findLastIndex(ends(key)) < calls.findLastIndex(provides(key));
  return goneAt ? owedKeys(life).filter(isLeft) : [];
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
