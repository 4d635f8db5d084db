import { gzipSync } from 'node:zlib';
import { connect, watch } from 'kube-finalizers';
import { DELETED, kubeConfigFor, reply, startStub } from '../../support/stub-server';
import { finalize } from '../../support/connecting';
import { until } from '../../support/until';
import { CONFIG_MAP, itemAt, startWatchStub, streams } from '../../support/watch-stub';

const GZIP = { 'content-encoding': 'gzip' };

/** What a watch's first list gives. */
async function listWith(client) {
  const informer = watch(client, CONFIG_MAP);
  const errors = [];
  informer.on('error', (err) => errors.push(err.code));
  await informer.start();
  await informer.stop();
  return { objects: informer.list().length, errors };
}

describe('a compressed reply', () => {
  test('is refused as soon as it has inflated past maxReplyBytes', async () => {
    // The reply never ends, so only a client that counts while it inflates can refuse it.
    const tenMegabytes = gzipSync(Buffer.alloc(1e7, ' '));
    const stub = await startStub((outgoing) => outgoing.writeHead(200, GZIP).write(tenMegabytes), {
      maxReplyBytes: 100_000,
    });
    expect(tenMegabytes.length).toBeLessThan(100_000);
    expect((await finalize(stub.client, DELETED)).err).toMatchObject({
      code: 'REPLY_TOO_LARGE',
      message: expect.stringContaining('is over 100000 bytes'),
    });
    await until(() => stub.open.size === 0);
  });

  test.each([
    ['is no gzip', Buffer.from(JSON.stringify(DELETED))],
    ['lacks its end', gzipSync(JSON.stringify(DELETED)).subarray(0, -4)],
  ])('that %s is named as the cause', async (_, bytes) => {
    const stub = await startStub((outgoing) => outgoing.writeHead(200, GZIP).end(bytes));
    expect((await finalize(stub.client, DELETED)).err).toMatchObject({
      code: 'BAD_REPLY',
      message: expect.stringContaining('not valid gzip'),
    });
  });

  test('whose connection is cut is tried again', async () => {
    const half = gzipSync(JSON.stringify(DELETED)).subarray(0, 40);
    const stub = await startStub((outgoing) =>
      outgoing.writeHead(200, GZIP).write(half, () => outgoing.destroy()),
    );
    const { err } = await finalize(stub.client, DELETED);
    expect({ code: err.code, tries: stub.requests.length }).toEqual({ code: 'UNREACHABLE', tries: 4 });
  });

  test('is not asked for where the cluster has disable-compression', async () => {
    const asked = [];
    const stub = await startStub((outgoing) => {
      asked.push(outgoing.req.headers['accept-encoding']);
      reply(403)(outgoing);
    });
    const server = `http://127.0.0.1:${stub.port}`;
    for (const disableCompression of [false, true]) {
      const getCurrentCluster = () => ({ server, disableCompression });
      await listWith(connect({ ...kubeConfigFor(server), getCurrentCluster }));
    }
    expect(asked).toEqual(['gzip', undefined]);
  });
});

describe('a list that takes longer than timeoutMs', () => {
  const text = JSON.stringify({ metadata: { resourceVersion: '1' }, items: [itemAt('1')] });

  /** Sends this many spaces at a time for twice the deadline, and then the list. */
  async function listedAt(bytes) {
    const stub = await startWatchStub([streams()], { timeoutMs: 1000 });
    stub.list = (outgoing) => {
      let rounds = 40;
      const timer = setInterval(
        () => (rounds-- > 0 ? outgoing.write(' '.repeat(bytes)) : outgoing.end(text)),
        50,
      );
      outgoing.on('close', () => clearInterval(timer));
    };
    return listWith(stub.client);
  }

  test('is read for as long as it keeps coming, but not while it only drips', async () => {
    const [steady, dripping] = await Promise.all([listedAt(70_000), listedAt(1)]);
    expect({ steady, dripping }).toEqual({
      steady: { objects: 1, errors: [] },
      dripping: { objects: 0, errors: ['TIMEOUT'] },
    });
  });
});
