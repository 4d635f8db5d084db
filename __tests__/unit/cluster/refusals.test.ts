import { fakeCluster } from 'kube-finalizers/testing';
import { refTo } from '../../../lib/base/object';
import { apiOf } from '../../../lib/cluster/client';
import { LIVE, reply, startStub } from '../../support/stub-server';

const ref = refTo(LIVE, LIVE);
const status = (message) => ({ kind: 'Status', message });

async function refused(answer) {
  const stub = await startStub(answer);
  const fault = await apiOf(stub.client)
    .patch(ref, [])
    .catch((err) => err);
  return { fault, requests: stub.requests.length };
}

test.each([
  [429, { 'retry-after': 32 }, 32_000],
  [503, { 'retry-after': 32 }, 32_000],
  [429, { date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:00:32 GMT' }, 32_000],
  [429, { 'retry-after': '1e999' }, 3_600_000],
])(
  'a %i with %j is not repeated, and tells the caller how long to wait',
  async (code, headers, retryAfterMs) => {
    expect(await refused(reply(code, '', headers))).toMatchObject({ fault: { retryAfterMs }, requests: 1 });
  },
);

test('the fake cluster can answer with a Retry-After', async () => {
  const cluster = fakeCluster();
  cluster.inject({ answer: 429, retryAfterMs: 32_000 });
  await expect(apiOf(cluster.client).get(ref)).rejects.toMatchObject({
    code: 'THROTTLED',
    retryAfterMs: 32_000,
  });
  expect(cluster.requests).toHaveLength(1);
  expect(() => cluster.inject({ answer: 403, retryAfterMs: 1 })).toThrow('needs an `answer` of 429');
});

test.each([
  [413, 'Request entity too large: limit is 3145728'],
  [
    500,
    'rpc error: code = ResourceExhausted desc = trying to send message larger than max (2200000 vs. 2097152)',
  ],
])('a %i about size is tried once, and says so', async (code, message) => {
  expect(await refused(reply(code, status(message)))).toMatchObject({
    fault: { code: 'REJECTED', message: expect.stringContaining('too large') },
    requests: 1,
  });
});

test("a 403 from the server's own admission gives its reason, and advises no grant", async () => {
  const { fault } = await refused(reply(403, status('configmaps "one" is forbidden: exceeded quota: small')));
  expect(fault.message).toBe(
    'Could not patch ConfigMap shop/one: admission denied it (403): "exceeded quota: small".',
  );
});

test('a denial keeps its cause, its words and its fix apart', async () => {
  const { fault } = await refused(
    reply(400, status('admission webhook "a.example.com" denied the request: frozen')),
  );
  expect(fault.details).toEqual({
    status: 400,
    action: 'patch ConfigMap shop/one',
    verb: 'patch',
    resource: 'configmaps',
    group: '',
    problem: 'admission webhook "a.example.com" denied it (400)',
    blocker: { type: 'webhook', name: 'a.example.com', denied: true },
    serverMessage: 'frozen',
    fix: 'Allow this change there.',
  });
});
