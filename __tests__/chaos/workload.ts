import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { COLLECTION, MERGE, SECRETS, SLOW_DELETE, SLOW_REMOVAL, STAGE } from './keys';
import { copiedRecords, forceKeys, ON_HOLDS, ON_OWNERS } from './meddling';
import { seeded } from './random';
import { runRival } from './rival';
import { clock, waitFor } from './wait';

/** The share of objects that are deleted at once, while keys are being added. */
const HASTY = 0.25;
const OWNERS_PER_SECRET = 3;
/** A lane that has waited this long goes on without what it waited for. */
const PATIENCE_MS = 120_000;
const REPLY_MS = 30_000;
const MAX_TRIES = 240;

/** Each rollout has these two of its own, so that none depends on chance for a deletion to meet. */
const STAGED = [{ spec: { backup: true, export: true } }, { spec: { backup: false }, lateBackup: true }];

/** What one lifecycle does. */
function draw(random) {
  const chance = (share) => random() < share;
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const stage = chance(0.1) ? (chance(0.7) ? SLOW_DELETE : SLOW_REMOVAL) : undefined;
  const hasty = stage ? stage === SLOW_DELETE : chance(HASTY);
  const lateBackup = !hasty && chance(0.1);
  return {
    hasty,
    lateBackup,
    labels: stage && { [STAGE]: stage },
    spec: {
      backup: !lateBackup && chance(0.6),
      export: chance(0.3),
      child: chance(0.25),
      pollMs: chance(0.05) ? 15_000 : undefined,
      route: chance(0.3) ? pick(['pool', 'batcher', 'twice']) : undefined,
      waitMs: chance(0.08) ? pick([20, 200, 700]) : undefined,
    },
    needsSecret: chance(0.25),
    rival: !stage && chance(0.33),
    forced: !stage && chance(0.08),
    impatient: chance(0.6),
    restored: chance(0.05),
    onOwner: chance(0.1) ? pick(ON_OWNERS) : undefined,
    onHold: chance(0.25) ? pick(ON_HOLDS) : undefined,
    // A passed delete is repaired only while its name stays free.
    freesName: stage === SLOW_DELETE && chance(0.7),
  };
}

/** The users. Each lane creates an object, deletes it, and re-creates its name as soon as it is gone. */
export function startWorkload({ admin, history, cloud, seed, signal, fail }, lanes, enough) {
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

  async function meddle(life, secret, { onOwner, onHold }, tools) {
    await onOwner?.(life, tools);
    const record = history.secrets.get(secret?.name);
    if (!onHold || !record || record.meddled) return;
    record.meddled = true;
    await onHold(life, secret.name, tools);
  }

  /** Resolves when the object is about to be deleted, to the function that deletes it. */
  async function begin(name, number, staged?) {
    const random = seeded(seed, `lifecycle ${number}`);
    const { hasty, labels, rival, needsSecret, lateBackup, freesName, ...plan } = staged ?? draw(random);
    const secret = needsSecret ? await joinSecret(number) : undefined;
    const spec = { ...plan.spec, secret: secret?.name };
    const namesake = history.latestNamed(name);
    const path = `${COLLECTION}/${name}`;
    const annotations = plan.restored && namesake ? copiedRecords(namesake) : undefined;
    if (namesake) namesake.nameReusedAt = clock();
    await insist(
      'POST',
      COLLECTION,
      { ...WIDGET, metadata: { name, labels, annotations }, spec },
      [201, 409],
    );
    await waitFor(() => history.latestNamed(name) !== namesake, signal);
    const life = history.latestNamed(name);
    if (rival) runRival(life, { admin, signal, random: seeded(seed, `rival ${number}`) }).catch(fail);

    const provisioned = () => cloud.provisioned.has(life.uid);
    if (!hasty) await waitFor(() => life.goneAt || provisioned() || secret?.deleted, signal, PATIENCE_MS);
    if (!labels || !hasty) await delay(random() * (hasty ? 30 : 500));
    const tools = { admin, signal, fail, random: seeded(seed, `meddler ${number}`) };
    if (!hasty && provisioned()) await meddle(life, secret, plan, tools);
    if (plan.forced) forceKeys(life, tools, plan.impatient).catch(fail);
    if (secret && !hasty && provisioned()) await deleteSecret(secret);
    return async () => {
      // So that the deletion often overtakes the backup's key.
      if (lateBackup) await insist('PATCH', path, { spec: { backup: true } }, [200, 404], MERGE);
      life.deleteSentAt = await history.now();
      await insist('DELETE', path, { preconditions: { uid: life.uid } }, [200, 404]);
      if (secret && ++secret.left === secret.owners) await deleteSecret(secret);
      return { life, freesName };
    };
  }

  async function lane() {
    for (let name; !enough();) {
      const number = serial++;
      const end = await begin((name ??= `widget-${number}`), number);
      const { life, freesName } = await end();
      // The administrator's command goes by name, and nobody is there to see that it shows another object.
      const isOver = () => (life.goneAt && !life.attended) || enough();
      if (!(await waitFor(isOver, signal, PATIENCE_MS)) || freesName) name = undefined;
    }
  }

  const done = Promise.all(Array.from({ length: lanes }, lane));
  done.catch(fail);
  return {
    done,
    /** Resolves once some further objects have been provisioned, to the function that deletes them. */
    async stage() {
      const ends = await Promise.all(STAGED.map((plan) => begin(`widget-${serial}`, serial++, plan)));
      return () => Promise.all(ends.map((end) => end()));
    },
  };
}
