// Lists and watches that no healthy API server gives.
import { LIVE, reply, startStub } from './stub-server';

export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };

export const itemAt = (resourceVersion, name = 'one') => ({
  metadata: { ...LIVE.metadata, name, uid: `uid-${name}`, resourceVersion },
});
export const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
export const page = (items, metadata = {}) =>
  reply(
    200,
    { metadata: { resourceVersion: '1', ...metadata }, items },
    { 'content-type': 'application/json' },
  );

/** A watch that sends these lines and stays open. */
export const streams =
  (...lines) =>
  (outgoing) => {
    outgoing.flushHeaders();
    lines.forEach((text) => outgoing.write(text));
  };

/** Writes for as long as anyone reads. */
export function endless(outgoing) {
  const chunk = Buffer.alloc(2 ** 16, 'x');
  const pump = () => {
    while (outgoing.write(chunk));
  };
  outgoing.on('drain', pump);
  pump();
}

/** Lists one object. Each watch gets the next of `answers`, and the last one from then on. */
export async function startWatchStub(answers, options?) {
  const stub = await startStub((outgoing) => {
    const query = new URL(outgoing.req.url, 'http://stub').searchParams;
    if (!query.has('watch')) return (stub.log.push('list'), stub.list(outgoing));
    stub.log.push(`watch ${query.get('resourceVersion')}`);
    (answers.length > 1 ? answers.shift() : answers[0])(outgoing);
  }, options);
  return Object.assign(stub, { log: [], list: page([itemAt('1')]) });
}
