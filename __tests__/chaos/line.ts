// An operator's channel to the parent process: its line to the cloud, and where its reports go.
import { clock } from './wait';

// However the parent ends, this process follows.
process.on('disconnect', () => process.exit());
export const send = (message) => process.send(message, (err) => err && process.exit());

const waiting = new Map();
let lastId = 0;
process.on('message', ({ id, outcome }) => {
  waiting.get(id)(outcome);
  waiting.delete(id);
});

let terms = 0;
/** Names this process and its present spell as the leader. */
export const currentTerm = () => `${process.pid}/${terms}`;
export const beginTerm = () => void terms++;

/** Like `fetch`, it sends nothing under an aborted signal. */
export function cloud(verb, { metadata }, key, signal) {
  // Before the check, so that a pause after it counts as time in flight.
  const startedAt = clock();
  signal?.throwIfAborted();
  const version = Number(metadata.resourceVersion);
  send({ id: ++lastId, request: { verb, uid: metadata.uid, key, version, startedAt, term: currentTerm() } });
  return new Promise((resolve) => waiting.set(lastId, resolve));
}
