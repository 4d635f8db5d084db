import http from 'node:http';
import { connect } from 'kube-finalizers';
import { everythingIn, finalize, skipAhead } from '../../support/connecting';
import { silentServer } from '../../support/listeners';
import {
  DELETED,
  kubeConfigFor,
  LIVE,
  reply,
  SECRET,
  startStub,
  STORED,
  withMetadata,
} from '../../support/stub-server';
import { until } from '../../support/until';

const reset = (outgoing) => outgoing.destroy();
const truncate = (outgoing) =>
  outgoing.writeHead(200, { 'content-length': 99 }).write(SECRET, () => outgoing.destroy());
const stall = () => undefined;
function drip(outgoing) {
  const timer = setInterval(() => outgoing.write(' '), 10);
  outgoing.on('close', () => clearInterval(timer));
}
const inTurn =
  (...answers) =>
  (outgoing) =>
    answers.shift()(outgoing);
const many = (count, client, options?) =>
  Promise.all(Array.from({ length: count }, () => finalize(client, LIVE, options)));
const codesOf = (results) => [...new Set(results.map(({ err }) => err?.code))];

describe('connect refuses', () => {
  const good = kubeConfigFor('https://api.test');
  test.each([
    ['no KubeConfig', undefined, undefined, 'pass a loaded KubeConfig'],
    ['a path', 'config.yaml', undefined, 'pass a loaded KubeConfig'],
    ['no cluster', { ...good, getCurrentCluster: () => null }, undefined, 'no current cluster'],
    ['a server with no scheme', kubeConfigFor('api.test:6443'), undefined, 'like https://host:6443'],
    [
      'loadFromCluster outside a Pod',
      kubeConfigFor('https://undefined:undefined'),
      undefined,
      'only inside a Pod',
    ],
    ['a bad proxy', kubeConfigFor('https://api.test', `me:${SECRET}@proxy.test`), undefined, 'proxy-url'],
    ['an unknown option', good, { timeout: 1 }, 'unknown option "timeout"'],
    ['a deadline of 0', good, { timeoutMs: 0 }, '`timeoutMs`'],
  ])('%s', (_, kubeConfig, options, why) => {
    const call = () => connect(kubeConfig, options);
    expect(call).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringContaining(why) }),
    );
    expect(call).not.toThrow(SECRET);
  });
});

test('a tracing tool that adds a header to a copy of ours breaks nothing', async () => {
  let received;
  const stub = await startStub((outgoing) => {
    received = outgoing.req.headers;
    reply(200, STORED)(outgoing);
  });
  const { request } = http;
  const traced = jest
    .spyOn(http, 'request')
    .mockImplementation((options) =>
      request({ ...options, headers: { ...options.headers, traceparent: 'a' } }),
    );
  const result = await finalize(stub.client, LIVE).finally(() => traced.mockRestore());
  expect(result).toMatchObject({ proceed: true });
  const withToken = Object.keys(received).filter((name) => received[name].includes(SECRET));
  expect({ withToken, traceparent: received.traceparent }).toEqual({
    withToken: ['authorization'],
    traceparent: 'a',
  });
});

describe('retries', () => {
  test.each([
    ['a 429', reply(429, 'slow down'), 'THROTTLED'],
    ['a 500', reply(500, SECRET), 'SERVER_ERROR'],
    ['a 503', reply(503, SECRET, { 'retry-after': 'soon' }), 'SERVER_ERROR'],
    ['a reset', reset, 'UNREACHABLE'],
    ['a truncated reply', truncate, 'UNREACHABLE'],
  ])('%s is tried four times, and heals if the server does', async (_, answer, code) => {
    const stub = await startStub(answer);
    const { err } = await finalize(stub.client, LIVE);
    expect([err.code, stub.requests.length]).toEqual([code, 4]);
    expect(everythingIn(err)).not.toContain(SECRET);
    stub.answer = inTurn(answer, reply(200, STORED));
    expect((await finalize(stub.client, LIVE)).proceed).toBe(true);
  });

  test.each([
    ['a 400', reply(400, SECRET), 'REJECTED'],
    ['a 403', reply(403, SECRET), 'FORBIDDEN'],
    ["a gateway's 404", reply(404, SECRET), 'UNKNOWN_KIND'],
    ["a gateway's 422", reply(422, SECRET), 'REJECTED'],
    ['a 501', reply(501, SECRET), 'SERVER_ERROR'],
    ['a long Retry-After', reply(429, '', { 'retry-after': 60 }), 'THROTTLED'],
    ['a redirect', reply(302, '', { location: `/login?${SECRET}` }), 'BAD_REPLY'],
    ['a page of HTML', reply(200, `<html>${SECRET}`), 'BAD_REPLY'],
    ['half a JSON document', reply(200, JSON.stringify(STORED).slice(0, -2)), 'BAD_REPLY'],
    ['JSON of another shape', reply(200, [SECRET]), 'BAD_REPLY'],
    ['a reply that is not HTTP', (outgoing) => outgoing.socket.end(`${SECRET}\r\n\r\n`), 'BAD_REPLY'],
    ['an oversized reply', (outgoing) => outgoing.write(SECRET.repeat(1000)), 'REPLY_TOO_LARGE'],
  ])('%s is tried once', async (_, answer, code) => {
    const stub = await startStub(answer, { maxReplyBytes: 1000 });
    const { err, requeue } = await finalize(stub.client, LIVE);
    expect([err.code, requeue, stub.requests.length]).toEqual([code, true, 1]);
    expect(everythingIn(err)).not.toContain(SECRET);
  });

  test('Retry-After is waited out', async () => {
    const stub = await startStub(inTurn(reply(429, '', { 'retry-after': 1 }), reply(200, STORED)));
    const start = performance.now();
    expect((await finalize(stub.client, LIVE)).proceed).toBe(true);
    expect(performance.now() - start).toBeGreaterThan(1000);
  });

  test.each([
    ['dead connections', reset],
    ['connections to a server that is shutting down', reply(429, '', { connection: 'close' })],
  ])('a pool of %s costs one retry, not one each', async (_, answer) => {
    const held = [];
    const stub = await startStub((outgoing) => held.push(outgoing) === 8 && held.forEach(reply(200, STORED)));
    await many(8, stub.client);
    const dead = new Set(stub.open);
    stub.answer = (outgoing) => (dead.has(outgoing.socket) ? answer : reply(200, STORED))(outgoing);
    expect((await finalize(stub.client, LIVE)).proceed).toBe(true);
    expect(stub.requests).toHaveLength(8 + 2);
  });

  test('a dead server is named', async () => {
    const server = await silentServer();
    await server.close();
    const { err } = await finalize(
      connect(kubeConfigFor(`https://me:${SECRET}@127.0.0.1:${server.port}`)),
      LIVE,
    );
    expect(err.code).toBe('UNREACHABLE');
    expect(err.message).toContain(`https://127.0.0.1:${server.port} (ECONNREFUSED)`);
    expect(everythingIn(err)).not.toContain(SECRET);
  });
});

describe('the deadline', () => {
  afterEach(() => jest.useRealTimers());

  test.each([
    ['a read', DELETED, 15_000],
    ['a write', LIVE, 40_000],
  ])('of %s has its own default', async (_, object, ms) => {
    const stub = await startStub(stall);
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
    const result = finalize(stub.client, object);
    await until(() => stub.requests.length === 1);
    stub.answer = reply(403);
    jest.advanceTimersByTime(ms);
    expect((await result).err.message).toContain(`within ${ms} ms`);
  });

  test('covers a TLS handshake', async () => {
    const server = await silentServer();
    const client = connect(kubeConfigFor(`https://127.0.0.1:${server.port}`), { timeoutMs: 100 });
    expect((await finalize(client, LIVE)).err.code).toBe('TIMEOUT');
    await until(() => server.open.size === 0);
  });

  test.each([
    ['a reply that never starts', stall],
    ['a body that never ends', drip],
  ])('covers %s', async (_, answer) => {
    const stub = await startStub(answer, { timeoutMs: 300 });
    expect((await finalize(stub.client, LIVE)).err.code).toBe('TIMEOUT');
    await until(() => stub.open.size === 0);
  });

  test('covers the wait for a connection', async () => {
    const stub = await startStub(stall, { timeoutMs: 300 });
    expect(codesOf(await many(200, stub.client))).toEqual(['TIMEOUT']);
    await until(() => stub.open.size === 0);
  });
});

describe('a burst of calls', () => {
  test('shares 64 connections', async () => {
    const stub = await startStub(reply(200, STORED));
    expect(codesOf(await many(300, stub.client))).toEqual([undefined]);
    expect(stub.connections).toBe(64);
  });

  test('ends at close(), and what was queued is never sent', async () => {
    const stub = await startStub(stall);
    const calls = many(100, stub.client);
    await until(() => stub.requests.length === 64);
    stub.client.close();
    expect(codesOf(await calls)).toEqual(['CLOSED']);
    await until(() => stub.open.size === 0);
    expect([stub.connections, stub.requests.length]).toEqual([64, 64]);
  });

  test('ends at an abort, and frees every connection for later calls', async () => {
    const stub = await startStub(stall);
    for (const round of [1, 2]) {
      const controller = new AbortController();
      const calls = many(100, stub.client, { signal: controller.signal });
      await until(() => stub.requests.length === 64 * round);
      controller.abort();
      expect(codesOf(await calls)).toEqual(['ABORTED']);
    }
  });
});

describe('a 200 about another object', () => {
  test.each([
    ['name', withMetadata({ name: 'two', uid: 'uid-2' })],
    ['namespace', withMetadata({ namespace: 'other', uid: 'uid-2' })],
    ['kind', { ...withMetadata({ uid: 'uid-2' }), kind: 'Secret' }],
  ])('with another %s does not mean gone', async (_, other) => {
    const stub = await startStub(reply(200, other));
    expect(await finalize(stub.client, DELETED)).toMatchObject({
      state: 'finalizing',
      err: { code: 'BAD_REPLY' },
    });
  });

  test('in answer to a patch does not let the caller proceed', async () => {
    const stub = await startStub(reply(200, withMetadata({ ...STORED.metadata, uid: 'uid-2' })));
    expect(await finalize(stub.client, LIVE)).toMatchObject({
      proceed: false,
      object: LIVE,
      err: { code: 'BAD_REPLY' },
    });
  });
});

describe('discovery', () => {
  test('that fails is not remembered', async () => {
    const stub = await startStub(reply(200, STORED));
    stub.discovery = inTurn(reply(200, '<html>'), stub.discovery);
    expect((await finalize(stub.client, LIVE)).err.code).toBe('BAD_REPLY');
    expect((await finalize(stub.client, LIVE)).proceed).toBe(true);
  });

  test.each([
    ['is throttled', reply(429, '', { 'retry-after': 60 })],
    ['gets no answer', stall],
  ])('that %s when it is repeated leaves a known kind in use', async (_, answer) => {
    const stub = await startStub(reply(200, STORED), { timeoutMs: 600_000 });
    await finalize(stub.client, LIVE);
    stub.discovery = jest.fn(answer);
    skipAhead(61_000);
    expect(codesOf([...(await many(3, stub.client)), ...(await many(3, stub.client))])).toEqual([undefined]);
    await until(() => stub.discovery.mock.calls.length > 0);
    expect(stub.discovery).toHaveBeenCalledTimes(1);
    stub.client.close();
  });

  test("goes on for other callers when one caller's signal aborts", async () => {
    const stub = await startStub(reply(200, STORED));
    const { discovery } = stub;
    let held;
    stub.discovery = (outgoing) => (held = outgoing);
    const controller = new AbortController();
    const [first, second] = [finalize(stub.client, LIVE, controller), finalize(stub.client, LIVE)];
    await until(() => held);
    controller.abort();
    expect((await first).err.code).toBe('ABORTED');
    discovery(held);
    expect((await second).proceed).toBe(true);
  });

  test('picks the resource that can be patched, when several share a kind', async () => {
    const stub = await startStub(reply(200, STORED));
    const resource = (name, verb) => ({ name, verbs: [verb], kind: 'ConfigMap', namespaced: true });
    const resources = [
      resource('previews', 'create'),
      resource('configmaps', 'patch'),
      resource('configmaps/status', 'patch'),
    ];
    stub.discovery = reply(200, { resources });
    await finalize(stub.client, LIVE);
    expect(stub.requests).toEqual([expect.stringContaining('/namespaces/shop/configmaps/one?')]);
  });
});
