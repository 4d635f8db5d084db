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

/** Tells the judge what has just happened. */
export const report = (type, fields) => send({ type, at: clock(), term: currentTerm(), ...fields });

export function ask(request) {
  send({ id: ++lastId, request });
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

/** Like `fetch`, it sends nothing under an aborted signal. */
export async function cloud(request, { metadata: { uid, name, resourceVersion } }, signal) {
  // Before the check, so that a pause after it counts as time in flight.
  const startedAt = clock();
  signal?.throwIfAborted();
  const version = Number(resourceVersion);
  const outcome = await ask({ ...request, uid, name, version, startedAt, term: currentTerm() });
  // A backoff counts from the handler's end, which is before this.
  if (outcome === 'failed') setImmediate(report, 'run ended', { uid, startedAt });
  return outcome;
}
