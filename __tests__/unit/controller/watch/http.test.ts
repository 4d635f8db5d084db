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
  expect(informer.errors.filter(({ code }) => code !== 'TIMEOUT')).toEqual([]);
});

test('reports a watch that is never answered, and resumes', async () => {
  const stub = await startWatchStub([() => undefined, change]);
  const informer = start(stub, { idleTimeoutMs: 300 });
  await reaches(informer, '9');
  expect([informer.errors[0].code, stub.log.lastIndexOf('list')]).toEqual(['TIMEOUT', 0]);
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
