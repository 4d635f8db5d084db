import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { COLLECTION } from './keys';
import { seeded } from './random';
import { runRival } from './rival';
import { waitFor } from './wait';

/** The share of objects that are deleted at once, while keys are being added. */
const HASTY = 0.25;
/** A lane that has waited this long goes on without what it waited for. */
const PATIENCE_MS = 120_000;
const REPLY_MS = 30_000;
const MAX_TRIES = 240;

/** The users. Each lane creates an object, deletes it, and re-creates its name as soon as it is gone. */
export async function runWorkload({ admin, history, cloud, seed, signal, fail }, lanes, enough) {
  let serial = 0;

  /** Repeats a request across the API server's restart. */
  async function insist(method, path, body, accepted) {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const reply = await Promise.race([
        admin.request(method, path, body).catch(() => {}),
        delay(REPLY_MS, undefined, { ref: false }),
      ]);
      if (accepted.includes(reply?.status)) return;
      await delay(500, undefined, { signal });
    }
    throw new Error(`${method} ${path} failed ${MAX_TRIES} times.`);
  }

  async function lifecycle(name, number) {
    const random = seeded(seed, `lifecycle ${number}`);
    const namesake = history.latestNamed(name);
    await insist('POST', COLLECTION, { ...WIDGET, metadata: { name } }, [201, 409]);
    await waitFor(() => history.latestNamed(name) !== namesake, signal);
    const life = history.latestNamed(name);
    runRival(life, { admin, signal, random: seeded(seed, `rival ${number}`) }).catch(fail);

    const hasty = random() < HASTY;
    if (!hasty) await waitFor(() => life.goneAt || cloud.provisioned.has(life.uid), signal, PATIENCE_MS);
    await delay(random() * (hasty ? 30 : 500));
    life.deleteSentAt = await history.now();
    await insist('DELETE', `${COLLECTION}/${name}`, { preconditions: { uid: life.uid } }, [200, 404]);
    return life;
  }

  async function lane() {
    for (let name; !enough();) {
      const number = serial++;
      const life = await lifecycle((name ??= `widget-${number}`), number);
      if (!(await waitFor(() => life.goneAt || enough(), signal, PATIENCE_MS))) name = undefined;
    }
  }

  await Promise.all(Array.from({ length: lanes }, lane));
}
