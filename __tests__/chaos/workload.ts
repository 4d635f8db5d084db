import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { COLLECTION, MERGE, SECRETS, SLOW_DELETE, SLOW_REMOVAL, STAGE } from './keys';
import { seeded } from './random';
import { runRival } from './rival';
import { waitFor } from './wait';

/** The share of objects that are deleted at once, while keys are being added. */
const HASTY = 0.25;
const OWNERS_PER_SECRET = 3;
/** A lane that has waited this long goes on without what it waited for. */
const PATIENCE_MS = 120_000;
const REPLY_MS = 30_000;
const MAX_TRIES = 240;

/** What one lifecycle does. Only the recommended set-up has a spec to act on. */
function draw(random, strict) {
  const chance = (share) => random() < share;
  if (!strict) return { hasty: chance(HASTY), rival: true };
  const stage = chance(0.1) ? (chance(0.7) ? SLOW_DELETE : SLOW_REMOVAL) : undefined;
  const hasty = stage ? stage === SLOW_DELETE : chance(HASTY);
  const lateBackup = !hasty && chance(0.2);
  return {
    hasty,
    lateBackup,
    labels: stage && { [STAGE]: stage },
    spec: {
      backup: !lateBackup && chance(0.6),
      child: chance(0.25),
      pollMs: chance(0.05) ? 15_000 : undefined,
    },
    needsSecret: chance(0.25),
    rival: !stage && chance(0.33),
    // A passed delete is repaired only while its name stays free.
    freesName: stage === SLOW_DELETE && chance(0.7),
  };
}

/** The users. Each lane creates an object, deletes it, and re-creates its name as soon as it is gone. */
export async function runWorkload({ admin, history, cloud, seed, profile, signal, fail }, lanes, enough) {
  let serial = 0;
  let shared;

  /** Repeats a request across the API server's restart. */
  async function insist(method, path, body, accepted, headers?) {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const reply = await Promise.race([
        admin.request(method, path, body, headers).catch(() => {}),
        delay(REPLY_MS, undefined, { ref: false }),
      ]);
      if (accepted.includes(reply?.status)) return;
      await delay(500, undefined, { signal });
    }
    throw new Error(`${method} ${path} failed ${MAX_TRIES} times.`);
  }

  /** A few owners share each Secret, which is deleted just before the first of them that has been provisioned. */
  async function joinSecret(number) {
    if (!shared || shared.deleted || shared.owners === OWNERS_PER_SECRET) {
      const name = `secret-${number}`;
      shared = {
        name,
        owners: 0,
        left: 0,
        created: insist('POST', SECRETS, { metadata: { name } }, [201, 409]),
      };
    }
    const secret = shared;
    secret.owners++;
    await secret.created;
    return secret;
  }

  const deleteSecret = (secret) =>
    (secret.deleted ??= insist('DELETE', `${SECRETS}/${secret.name}`, {}, [200, 404]));

  async function lifecycle(name, number) {
    const random = seeded(seed, `lifecycle ${number}`);
    const { hasty, labels, rival, needsSecret, lateBackup, freesName, ...plan } = draw(
      random,
      profile.strict,
    );
    const secret = needsSecret ? await joinSecret(number) : undefined;
    const spec = plan.spec && { ...plan.spec, secret: secret?.name };
    const namesake = history.latestNamed(name);
    const path = `${COLLECTION}/${name}`;
    await insist('POST', COLLECTION, { ...WIDGET, metadata: { name, labels }, spec }, [201, 409]);
    await waitFor(() => history.latestNamed(name) !== namesake, signal);
    const life = history.latestNamed(name);
    if (rival) runRival(life, { admin, signal, random: seeded(seed, `rival ${number}`) }).catch(fail);

    const provisioned = () => cloud.provisioned.has(life.uid);
    if (!hasty) await waitFor(() => life.goneAt || provisioned() || secret?.deleted, signal, PATIENCE_MS);
    if (!labels || !hasty) await delay(random() * (hasty ? 30 : 500));
    if (secret && !hasty && provisioned()) await deleteSecret(secret);
    // So that the deletion often overtakes the backup's key.
    if (lateBackup) await insist('PATCH', path, { spec: { backup: true } }, [200, 404], MERGE);
    life.deleteSentAt = await history.now();
    await insist('DELETE', path, { preconditions: { uid: life.uid } }, [200, 404]);
    if (secret && ++secret.left === secret.owners) await deleteSecret(secret);
    return { life, freesName };
  }

  async function lane() {
    for (let name; !enough();) {
      const number = serial++;
      const { life, freesName } = await lifecycle((name ??= `widget-${number}`), number);
      if (!(await waitFor(() => life.goneAt || enough(), signal, PATIENCE_MS)) || freesName) name = undefined;
    }
  }

  await Promise.all(Array.from({ length: lanes }, lane));
}
