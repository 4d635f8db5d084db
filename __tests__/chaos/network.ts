import { setTimeout as delay } from 'node:timers/promises';
import { startProxy } from '../support/proxy';
import { COLLECTION } from './keys';
import { waitFor } from './wait';

const INFORMER_STALL_MS = 3_000;
const EXPIRED = { status: 410, body: { kind: 'Status', status: 'Failure', reason: 'Expired', code: 410 } };

const FAULTS = {
  '429s': () => ({ status: 429, body: 'Too many requests', headers: { 'retry-after': '1' } }),
  '500s': () => ({ status: 500, body: 'Internal error' }),
  resets: () => 'reset',
  // client-node's informer has no deadline, so its stalls end as a load balancer would end them.
  stalls: ({ path }, { profile, signal }) =>
    profile.ownLoop && path.split('?')[0] === COLLECTION
      ? delay(INFORMER_STALL_MS, 'reset', { signal })
      : 'stall',
  'lost replies': () => 'lose',
  // Long enough for a write to arrive after its sender has given up, and after its object has a namesake.
  'late requests': (_request, { profile, random, signal }) =>
    delay(random() * (profile.timeoutMs + 1_000), undefined, { signal }),
};

/** One replica's only way to the API server. `disturb` picks each request's random fault. */
async function startLink(admin, disturb, { profile, signal }) {
  const proxy = await startProxy(admin, { record: false });
  let watch;
  let [isCut, expiring] = [false, false];
  proxy.intercept = (request) => {
    if (isCut) return 'stall';
    if (!request.path.includes('watch=true')) return disturb(request);
    watch = request;
    if (!expiring) return disturb(request);
    expiring = false;
    return EXPIRED;
  };
  return {
    cluster: proxy.cluster,
    close: proxy.close,
    /** The open watch forwards nothing more. With `expire` the next is told that its place is too old. */
    async silenceWatch({ expire }) {
      (await waitFor(() => watch?.silence, signal, 10_000))?.();
      expiring = expire;
      const { socket } = watch;
      if (profile.ownLoop) await delay(INFORMER_STALL_MS, undefined, { signal }).then(() => socket.destroy());
    },
    /** No new request gets an answer, and the watch no event, until the function that this returns is called. */
    cut() {
      isCut = true;
      watch?.silence?.();
      return () => (isCut = false);
    },
  };
}

export async function startNetwork(admin, { profile, random, faulty, signal }) {
  const kinds = Object.keys(FAULTS);
  const hit = Object.fromEntries(kinds.map((kind) => [kind, []]));
  let requests = 0;

  function disturb(request) {
    requests++;
    const kind = faulty() && kinds[Math.floor(random() / profile.faultRate)];
    if (!kind) return undefined;
    hit[kind].push(request);
    return FAULTS[kind](request, { profile, random, signal });
  }

  const links = await Promise.all(
    Array.from({ length: profile.replicas }, () => startLink(admin, disturb, { profile, signal })),
  );
  return {
    links,
    close: () => Promise.all(links.map((link) => link.close())),
    counts: () => ({
      "operators' requests": requests,
      ...Object.fromEntries(kinds.map((kind) => [kind, hit[kind].length])),
      'lost replies to accepted patches': hit['lost replies'].filter(
        ({ method, status }) => method === 'PATCH' && status === 200,
      ).length,
    }),
  };
}
