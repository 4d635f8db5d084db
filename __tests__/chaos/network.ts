import { setTimeout as delay } from 'node:timers/promises';
import { startProxy } from '../support/proxy';
import { COLLECTION } from './keys';

/** The share of requests that each kind of fault hits. */
const RATE = 0.02;
const INFORMER_STALL_MS = 5_000;
const MAX_LATE_MS = 5_000;

const FAULTS = {
  '429s': () => ({ status: 429, body: 'Too many requests', headers: { 'retry-after': '1' } }),
  '500s': () => ({ status: 500, body: 'Internal error' }),
  resets: () => 'reset',
  // client-node's informer has no deadline, so its stalls end as a load balancer would end them.
  stalls: ({ path }, { signal }) =>
    path.split('?')[0] === COLLECTION ? delay(INFORMER_STALL_MS, 'reset', { signal }) : 'stall',
  'lost replies': () => 'lose',
  // Long enough for a write to arrive after its sender has given up, and after its object has a namesake.
  'late requests': (_request, { random, signal }) => delay(random() * MAX_LATE_MS, undefined, { signal }),
};

/** The operators' only way to the API server. */
export async function startNetwork(admin, random, faulty, signal) {
  const proxy = await startProxy(admin, { record: false });
  const kinds = Object.keys(FAULTS);
  const hit = Object.fromEntries(kinds.map((kind) => [kind, []]));
  let requests = 0;
  proxy.intercept = (request) => {
    requests++;
    const kind = faulty() && kinds[Math.floor(random() / RATE)];
    if (!kind) return undefined;
    hit[kind].push(request);
    return FAULTS[kind](request, { random, signal });
  };
  return {
    cluster: proxy.cluster,
    close: proxy.close,
    counts: () => ({
      "operators' requests": requests,
      ...Object.fromEntries(kinds.map((kind) => [kind, hit[kind].length])),
      'lost replies to accepted patches': hit['lost replies'].filter(
        ({ method, status }) => method === 'PATCH' && status === 200,
      ).length,
    }),
  };
}
