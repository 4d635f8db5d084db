import { watch } from 'kube-finalizers';
import { everythingIn, finalize, runScript } from '../../../support/connecting';
import { LIVE, reply, SECRET, STORED } from '../../../support/stub-server';
import { until } from '../../../support/until';
import {
  CONFIG_MAP,
  endless,
  itemAt,
  line,
  page,
  startWatchStub,
  streams,
} from '../../../support/watch-stub';

const running = [];
afterEach(() => Promise.all(running.splice(0).map((informer) => informer.stop())));

function start(stub, options?, resource = CONFIG_MAP) {
  const informer = Object.assign(watch(stub.client, resource, options), { errors: [] });
  informer.on('error', (err) => informer.errors.push(err));
  running.push(informer);
  void informer.start();
  return informer;
}
const reaches = (informer, version) =>
  until(() => informer.get(LIVE.metadata)?.metadata.resourceVersion === version);
const change = streams(line('MODIFIED', itemAt('9')));

test('reads lines that are split anywhere, even inside a character', async () => {
  const bytes = Buffer.from(`\r\n${line('MODIFIED', { ...itemAt('9'), data: 'é😀' })}`);
  const stub = await startWatchStub([streams(...[...bytes].map((byte) => Buffer.from([byte])))]);
  const informer = start(stub);
  await reaches(informer, '9');
  expect(informer.list()).toEqual([{ ...CONFIG_MAP, ...itemAt('9'), data: 'é😀' }]);
});

test.each([
  ['is not JSON', streams(`{"${SECRET}\n`), 'BAD_REPLY'],
  ['is a page of HTML', reply(200, `<html>${SECRET}`), 'BAD_REPLY'],
  ['is null', streams('null\n'), 'BAD_REPLY'],
  ['has an unknown type', streams(line(SECRET, itemAt('2'))), 'BAD_REPLY'],
  ['has no metadata', streams(line('DELETED', {})), 'BAD_REPLY'],
  ['is about another kind', streams(line('DELETED', { ...itemAt('2'), kind: 'Secret' })), 'BAD_REPLY'],
  ['never ends', endless, 'REPLY_TOO_LARGE'],
])('reports a line that %s, and lists again so as to get past it', async (_, answer, code) => {
  const stub = await startWatchStub([answer, change], { maxReplyBytes: 100_000 });
  const informer = start(stub);
  const deleted = jest.fn();
  informer.on('delete', deleted);
  await reaches(informer, '9');
  expect(informer.errors).toMatchObject([{ code, message: expect.stringContaining('v1 ConfigMap') }]);
  expect(everythingIn(informer.errors)).not.toContain(SECRET);
  expect([stub.log, deleted.mock.calls]).toEqual([['list', 'watch 1', 'list', 'watch 1'], []]);
});

test('resumes with no error when the connection is cut in mid-line', async () => {
  const cut = (outgoing) =>
    outgoing.write(`${line('MODIFIED', itemAt('2'))}{"type":`, () => outgoing.socket.end());
  const stub = await startWatchStub([cut, change]);
  const informer = start(stub);
  await reaches(informer, '9');
  expect([stub.log, informer.errors]).toEqual([['list', 'watch 1', 'watch 2'], []]);
});

test('takes blank lines for silence, and no short idleTimeoutMs for a failure', async () => {
  const stub = await startWatchStub([
    (outgoing) => {
      const timer = setInterval(() => outgoing.write(' \n'), 10);
      outgoing.on('close', () => clearInterval(timer));
    },
  ]);
  const informer = start(stub, { idleTimeoutMs: 300 });
  await until(() => stub.log.length === 4);
  expect(stub.log).toEqual(['list', 'watch 1', 'watch 1', 'watch 1']);
  expect(informer.errors).toEqual([]);
});

test.each([
  ['is never answered', () => undefined],
  ['is cut before its headers', (outgoing) => outgoing.socket.resetAndDestroy()],
])('resumes with no error when a watch %s', async (_, answer) => {
  const stub = await startWatchStub([answer, change]);
  const informer = start(stub, { idleTimeoutMs: 300 });
  await reaches(informer, '9');
  expect({ errors: informer.errors, lastList: stub.log.lastIndexOf('list') }).toEqual({
    errors: [],
    lastList: 0,
  });
});

describe('under fake timers', () => {
  beforeEach(() => jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] }));
  afterEach(() => jest.useRealTimers());

  test("keeps a watch whose headers a proxy holds back for longer than a request's deadline", async () => {
    let held;
    const stub = await startWatchStub([(outgoing) => (held = outgoing)]);
    const informer = start(stub);
    await until(() => held);
    jest.advanceTimersByTime(80_000);
    change(held);
    await reaches(informer, '9');
    expect({ errors: informer.errors, log: stub.log }).toEqual({ errors: [], log: ['list', 'watch 1'] });
  });

  test('reports a refusal whose body never ends', async () => {
    const stub = await startWatchStub([(outgoing) => outgoing.writeHead(403).write('{')]);
    const informer = start(stub);
    await until(() => (jest.advanceTimersByTime(1000), informer.errors.length > 0));
    expect(informer.errors[0].code).toBe('TIMEOUT');
  });

  describe('after five minutes of silence', () => {
    /** The requests that follow, when the server is at `version` and gives `check` to a short watch. */
    async function afterSilence(version, check) {
      const isCheck = (request) => /timeoutSeconds=2(&|$)/.test(request);
      const stub = await startWatchStub([
        (outgoing) => (isCheck(outgoing.req.url) ? check : streams())(outgoing),
      ]);
      stub.list = page([itemAt('1')], { resourceVersion: '50' });
      const informer = start(stub);
      const watches = () =>
        stub.requests.filter((request) => request.includes('watch=') && !isCheck(request));
      for (const count of [1, 2, 3, 4]) {
        await until(() => watches().length === count);
        stub.list = page([itemAt('1')], { resourceVersion: version });
        jest.advanceTimersByTime(90_000);
      }
      await until(() => {
        if (check === silent && isCheck(stub.requests.at(-1))) jest.advanceTimersByTime(10_000);
        return watches().length === 5;
      });
      expect(informer.errors).toEqual([]);
      const named = (request, index) =>
        isCheck(request) ? 'short watch' : /limit=1(&|$)/.test(request) ? 'list of one' : stub.log[index];
      return stub.requests.map(named).slice(5);
    }
    const silent = streams();
    const ends = (text?) => (outgoing) => outgoing.end(text);

    test.each([
      ['nothing has changed', '50', silent, ['watch 50']],
      ['only other kinds have changed', '60', ends(), ['short watch', 'watch 50']],
      ['a proxy buffers events', '60', ends(line('MODIFIED', itemAt('55'))), ['short watch', 'watch 55']],
      ['no watch gets through', '60', silent, ['short watch', 'list', 'watch 60']],
      ['our version has expired', '60', reply(410, ''), ['short watch', 'list', 'watch 60']],
      ['etcd was restored', '9', ends(), ['list', 'watch 9']],
    ])('lists only if it must, when %s', async (_, version, check, expected) => {
      expect(await afterSilence(version, check)).toEqual(['list of one', ...expected]);
    });
  });
});

test("passes on the delay in a 429 event, and keeps the watch's place", async () => {
  const throttled = line('ERROR', { kind: 'Status', code: 429, details: { retryAfterSeconds: 1 } });
  const stub = await startWatchStub([streams(throttled), change]);
  const informer = start(stub);
  await reaches(informer, '9');
  expect([informer.errors, stub.log]).toMatchObject([
    [{ retryAfterMs: 1000 }],
    ['list', 'watch 1', 'watch 1'],
  ]);
});

test('never watches from no version', async () => {
  const stub = await startWatchStub([change]);
  stub.list = page([], { resourceVersion: '' });
  const informer = start(stub);
  await informer.start();
  expect([informer.errors[0].code, stub.log]).toEqual(['BAD_REPLY', ['list']]);
});

test('leaves every slot to other requests, however many watches are open', async () => {
  const stub = await startWatchStub([change]);
  await Promise.all(Array.from({ length: 70 }, () => reaches(start(stub), '9')));
  stub.answer = reply(200, STORED);
  expect((await finalize(stub.client, LIVE)).proceed).toBe(true);
});

test.each(['discovery', 'list', 'watch'])(
  'lets the process exit at SIGTERM while its %s hangs',
  async (step) => {
    let hanging = false;
    const hang = () => (hanging = true);
    const stub = Object.assign(await startWatchStub([hang]), { [step]: hang });
    const run = runScript(
      `const { connect, reconcileLoop, watch } = require('./lib');
     const kubeConfig = { getCurrentCluster: () => input, applyToHTTPSOptions() {} };
     const client = connect(kubeConfig, { timeoutMs: 600_000 });
     const loop = reconcileLoop(watch(client, ${JSON.stringify(CONFIG_MAP)}, { idleTimeoutMs: 600_000 }), () => {});
     process.once('SIGTERM', () => loop.stop());`,
      { server: `http://127.0.0.1:${stub.port}` },
    );
    await until(() => hanging);
    run.child.kill('SIGTERM');
    expect([await run.ended, run.stderr]).toEqual([0, '']);
  },
);
