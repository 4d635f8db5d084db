// What people and tools do to an object behind its operator's back.
import { setTimeout as delay } from 'node:timers/promises';
import { COLLECTION, DNS, IN_USE, keysOf, MEDDLED, MERGE, REGISTERED, SECRETS, WHOLE } from './keys';
import { holds, isLive, last } from './lives';
import { waitFor } from './wait';

const HOLDERS = `holders.${IN_USE}`;
const MAX_TRIES = 5;

const annotationsOf = (life) => last(life).object.metadata.annotations ?? {};
const patch = (admin, path, metadata) => admin.request('PATCH', path, { metadata }, MERGE).catch(() => {});

/** The further annotation shows the judge that somebody else wrote. */
const annotate = (admin, { name, uid }, how, annotations) =>
  patch(admin, `${COLLECTION}/${name}`, { uid, annotations: { ...annotations, [MEDDLED]: how } });

const wipe = (life, prefix) =>
  Object.fromEntries(
    Object.keys(annotationsOf(life)).flatMap((name) => (name.startsWith(prefix) ? [[name, null]] : [])),
  );

/** Each is done to a provisioned object, just before it is deleted. They resolve when the deletion may follow. */
export const ON_OWNERS = [
  // Under a name that several keys share, a record is all that there is to go by, so its writer is trusted.
  (life, { admin }) =>
    holds(last(life).object, WHOLE) ||
    annotate(admin, life, 'forged', { [`catch-up.${DNS}`]: `done ${life.uid}` }),
  (life, { admin, signal, fail }) => {
    const explained = () => Object.keys(wipe(life, 'pending.')).length > 0;
    waitFor(() => life.goneAt || explained(), signal)
      .then(() => life.goneAt || annotate(admin, life, 'wiped', wipe(life, 'pending.')))
      .catch(fail);
  },
];

/** A hold has two records, and either must keep it. So each Secret and its owners get one of these at most. */
export const ON_HOLDS = [
  (life, _secret, { admin }) => annotate(admin, life, 'wiped', wipe(life, 'needs.')),
  (_life, secret, { admin }) => patch(admin, `${SECRETS}/${secret}`, { annotations: null }),
  (_life, secret, { admin }) =>
    patch(admin, `${SECRETS}/${secret}`, { annotations: { [HOLDERS]: '{"v":1' } }),
  async (_life, secret, { admin, random }) => {
    const path = `${SECRETS}/${secret}`;
    const older = (await admin.request('GET', path).catch(() => {}))?.body.metadata?.annotations;
    void delay(random() * 1_500).then(() => older && patch(admin, path, { annotations: older }));
  },
];

/** What a tool that restores an object under a new uid would bring along from the last one of its name. */
export function copiedRecords(life) {
  const records = Object.entries(annotationsOf(life)).filter(([name]) =>
    /^(pending|catch-up|needs)\./.test(name),
  );
  return records.length > 0 ? { ...Object.fromEntries(records), [MEDDLED]: 'copied' } : undefined;
}

/** The keys whose handler has run and has not finished, as the object shows them. */
const begunKeys = (life) =>
  keysOf(last(life).object).filter((key) =>
    /^(waiting|failed): /.test(annotationsOf(life)[`pending.${key}`]),
  );

/**
 * Removes one of our keys from a terminating object, or all of them, and notes that in `life.force`. An `impatient`
 * user does so only when a handler has begun, and picks its key.
 */
export async function forceKeys(life, { admin, random, signal }, impatient) {
  const isTime = () => !isLive(last(life).object) && (!impatient || begunKeys(life).length > 0);
  await waitFor(() => life.goneAt || isTime(), signal);
  if (!impatient) await delay(random() * 400);
  const [all, pick] = [random() < 0.5, random()];
  for (let tries = 0; tries < MAX_TRIES && !life.goneAt; tries++) {
    const { object, revision } = last(life);
    const held = keysOf(object).filter((key) => REGISTERED.includes(key));
    const choices = impatient ? begunKeys(life) : held;
    if (choices.length === 0) return;
    const keys = all ? held : [choices[Math.floor(pick * choices.length)]];
    const finalizers = keysOf(object).filter((key) => !keys.includes(key));
    life.force = { basis: revision, keys, empties: finalizers.length === 0 };
    const reply = await patch(admin, `${COLLECTION}/${life.name}`, {
      resourceVersion: `${revision}`,
      finalizers,
    });
    // Without a clear refusal, the write may have been stored.
    if (![403, 404, 409].includes(reply?.status)) return;
    life.force = undefined;
    await waitFor(() => life.goneAt || last(life).revision > revision, signal, 1_000);
  }
}
