import { apiOf } from '../../../lib/cluster/client';
import { listPages } from '../../../lib/cluster/list';
import { finalize, runScript } from '../../support/connecting';
import { LIVE, reply, startStub, STORED } from '../../support/stub-server';
import { until } from '../../support/until';
import { CONFIG_MAP, endless, itemAt, page } from '../../support/watch-stub';

async function pageSizes(stub) {
  const sizes = [];
  for await (const { items } of listPages(apiOf(stub.client), CONFIG_MAP)) sizes.push(items.length);
  return sizes;
}

describe('a list', () => {
  test.each([
    ['repeats', () => 'a', 2],
    ['goes round', (count) => `t${count % 3}`, 4],
    ['is always new, but brings nothing new', (count) => `t${count}`, 1001],
  ])('whose token %s is refused', async (_, tokenAt, requests) => {
    const stub = await startStub((outgoing) =>
      page([itemAt('1')], { continue: tokenAt(stub.requests.length) })(outgoing),
    );
    await expect(pageSizes(stub)).rejects.toMatchObject({ code: 'BAD_REPLY' });
    expect(stub.requests).toHaveLength(requests);
  });

  test('of large objects comes in small pages, which grow again for small objects', async () => {
    const items = Array.from({ length: 1060 }, (_, index) => ({
      ...itemAt('1', `o${index}`),
      data: index < 60 ? 'x'.repeat(250_000) : '',
    }));
    const stub = await startStub((outgoing) => {
      const query = new URL(outgoing.req.url, 'http://stub').searchParams;
      const from = Number(query.get('continue'));
      const to = from + Number(query.get('limit'));
      page(items.slice(from, to), { continue: to < items.length ? String(to) : '' })(outgoing);
    });
    const sizes = await pageSizes(stub);
    expect(sizes.reduce((a, b) => a + b)).toBe(1060);
    expect(Math.max(...sizes.slice(0, 6))).toBeLessThan(10);
    expect(sizes.length).toBeLessThan(16);
  });
});

describe('with a heap of 256 MB', () => {
  test.each([
    ['endless replies', endless],
    ['replies of 6 MB of empty objects', reply(200, `[${'{},'.repeat(2_000_000)}{}]`)],
    ['replies of 20 MB of numbers', reply(200, `[${'0,'.repeat(10_000_000)}0]`)],
  ])('16 %s at once are refused', async (_, answer) => {
    const stub = await startStub(answer);
    const run = runScript(
      `const { connect, createFinalizers } = require('./lib');
       const kubeConfig = { getCurrentCluster: () => input, applyToHTTPSOptions() {} };
       const client = connect(kubeConfig, { timeoutMs: 100_000 });
       const results = await Promise.all(Array.from({ length: 16 }, () => {
         const finalizers = createFinalizers({ client, events: 'off', onError() {} });
         finalizers.register('test.example.com/key', () => {});
         return finalizers.finalize(input.object);
       }));
       const codes = [...new Set(results.map(({ err }) => err.code))];
       console.log(JSON.stringify({ codes, megabytes: process.resourceUsage().maxRSS / 1024 }));`,
      { server: `http://127.0.0.1:${stub.port}`, object: LIVE },
      { NODE_OPTIONS: '--max-old-space-size=256' },
    );
    expect([await run.ended, run.stderr]).toEqual([0, '']);
    const { codes, megabytes } = JSON.parse(run.stdout);
    expect(codes).toEqual(['REPLY_TOO_LARGE']);
    expect(megabytes).toBeLessThan(600);
  });
});

test('a large object whose strings hold JSON is read, again and again', async () => {
  const stub = await startStub(reply(200, { ...STORED, data: { text: '\\"{},'.repeat(3_000_000) } }));
  for (let round = 0; round < 5; round++) expect((await finalize(stub.client, LIVE)).err).toBeUndefined();
});

describe('when every slot is taken', () => {
  async function saturated() {
    const held = [];
    const stub = await startStub((outgoing) => held.push(outgoing));
    const { transport } = apiOf(stub.client);
    const kind = await transport.serve(CONFIG_MAP);
    const send = (more?) => transport.send({ verb: 'list', kind, ...more });
    const calls = Promise.all(Array.from({ length: 64 }, () => send()));
    await until(() => held.length === 64);
    stub.answer = page([]);
    return { stub, send, release: () => (held.forEach(page([])), calls) };
  }

  test('an urgent request does not wait', async () => {
    const { send, release } = await saturated();
    expect((await send({ urgent: true })).status).toBe(200);
    await release();
  });

  test('an urgent request does not wait for the refresh of discovery', async () => {
    const { stub, release } = await saturated();
    stub.answer = reply(200, STORED);
    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 120_000);
    const read = apiOf(stub.client).get({ ...CONFIG_MAP, ...LIVE.metadata }, { urgent: true });
    later.mockRestore();
    expect((await read).metadata.name).toBe(LIVE.metadata.name);
    await release();
  });

  test('a signal that aborts only when it is read keeps a waiting request from being sent', async () => {
    const { stub, send, release } = await saturated();
    const signal = Object.assign(new EventTarget(), { aborted: false });
    const call = send({ signal }).catch((err) => err.code);
    signal.aborted = true;
    await release();
    expect([await call, stub.requests.length]).toEqual(['ABORTED', 64]);
  });
});
