import { setTimeout as delay } from 'node:timers/promises';
import { COLLECTION, keysOf, MERGE, RIVAL, RIVAL_CLAIM, rivalKeysOf } from './keys';
import { waitFor } from './wait';

const MAX_TRIES = 300;

const dropOne = (keys) => keys.filter((key) => key !== keys.find((other) => other.startsWith(RIVAL)));
// Both ends of the list change, so that the operators' indexes go stale.
const WHILE_LIVE = [
  (keys) => [...keys, `${RIVAL}a`],
  (keys) => [`${RIVAL}b`, ...keys],
  (keys) => [...keys, `${RIVAL}c`],
  dropOne,
];

/** Another controller's work on one object. Each write names the version that it rests on, so it is safe. */
export async function runRival(life, { admin, random, signal }) {
  const edits = [...WHILE_LIVE];
  const latest = () => life.versions.at(-1);
  const terminating = () => latest().object.metadata.deletionTimestamp;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    await delay(random() * (terminating() ? 600 : 60));
    await waitFor(() => life.goneAt || terminating() || edits.length > 0, signal);
    const { object, revision } = latest();
    if (life.goneAt || (terminating() && rivalKeysOf(object).length === 0)) return;

    const finalizers = (terminating() ? dropOne : edits[0])(keysOf(object));
    // The write that empties the list is never stored, so the judge needs to be told whose it was.
    if (finalizers.length === 0) life.rivalEmptiedAt = revision;
    const annotations = { [RIVAL_CLAIM]: rivalKeysOf({ metadata: { finalizers } }).join() };
    const metadata = { resourceVersion: String(revision), finalizers, annotations };
    const reply = await admin
      .request('PATCH', `${COLLECTION}/${life.name}`, { metadata }, MERGE)
      .catch(() => {});
    // The server deletes the object some time after it has accepted that write, and other writes can come between.
    if (finalizers.length === 0 && reply?.status === 200) life.rivalDeletedIt = true;
    await waitFor(() => life.goneAt || latest().revision > revision, signal, 1_000);
    // Without a reply the edit may have been stored, and repeating it would add a key twice.
    if (reply?.status !== 409) edits.shift();
  }
}
