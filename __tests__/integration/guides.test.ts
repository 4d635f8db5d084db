// The guides' short examples, run as they are printed.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import * as otel from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { loadAll } from 'js-yaml';
import * as library from 'kube-finalizers';
import pino from 'pino';
import { unique, WIDGET } from '../support/admin';
import { admin, afterTest, describeReal, realClient } from '../support/real';
import { ROOT, runBlock } from '../support/snippets';
import { until } from '../support/until';

const [KEYS, CONTROLLER] = ['docs/keys.md', 'docs/controller.md'];
const [BACKUP, DROP] = ['backup.example.com/final', 'db.example.com/drop'];
const [BUCKET, RECORD] = ['storage.example.com/bucket', 'dns.example.com/record'];

describeReal("the guides' examples", () => {
  let namespace, finalizers, calls;
  beforeAll(async () => {
    namespace = await admin.namespace();
  });
  beforeEach(() => {
    finalizers = library.createFinalizers({ client: realClient(), onError() {} });
    calls = [];
  });

  const handlers = (...names) => Object.fromEntries(names.map((name) => [name, () => void calls.push(name)]));
  const create = (keys?) =>
    admin.create({ ...WIDGET, metadata: { namespace, name: unique(), finalizers: keys } });
  const deleted = async (keys) => admin.delete(await create(keys));
  async function isReportedAsGivenUp({ metadata }) {
    const query = `fieldSelector=reason=CleanupAbandoned,involvedObject.uid=${metadata.uid}`;
    await until(async () => (await admin.list({ apiVersion: 'v1', kind: 'Event' }, namespace, query)).length);
  }

  test('a handler keeps its key, with its message and status, until nothing is left', async () => {
    const emptyBucket = jest.fn().mockResolvedValueOnce(3).mockResolvedValue(0);
    runBlock(KEYS, 'Write a handler', { finalizers, emptyBucket });
    const bucket = await deleted([BUCKET]);
    expect(await finalizers.finalize(bucket)).toMatchObject({ requeue: true });
    expect(await admin.get(bucket)).toMatchObject({
      metadata: { annotations: { [`pending.${BUCKET}`]: 'waiting: 3 files left' } },
      status: { phase: 'Deleting', left: 3 },
    });
    await finalizers.finalize(await admin.patch(bucket, { metadata: { labels: { changed: 'yes' } } }));
    expect(await admin.get(bucket)).toBeUndefined();
  });

  test.each([
    { keys: [DROP, BACKUP], catchUp: undefined, ran: ['takeBackup', 'dropDatabase'] },
    { keys: [DROP], catchUp: undefined, ran: [], says: /kubectl finalizers remove .* --key backup/ },
    { keys: [DROP], catchUp: true, ran: ['takeBackup', 'dropDatabase'] },
    { keys: [DROP], catchUp: false, ran: ['dropDatabase'] },
  ])('with the keys $keys and catchUp $catchUp, the ordered cleanup runs $ran', async (row) => {
    const register = (key, handler, options) =>
      finalizers.register(key, handler, key === BACKUP ? { ...options, catchUp: row.catchUp } : options);
    runBlock(KEYS, 'Run one cleanup after another', {
      finalizers: { register },
      ...handlers('takeBackup', 'dropDatabase'),
    });
    const { pending } = await finalizers.finalize(await deleted(row.keys));
    expect({ calls, pending }).toEqual({
      calls: row.ran,
      pending: row.says ? [{ key: DROP, reason: 'blocked', message: expect.stringMatching(row.says) }] : [],
    });
  });

  test('a key that keeps failing is given up after a day, and not before', async () => {
    const closeAccount = () => Promise.reject(new Error('down'));
    runBlock(KEYS, 'Give up', { finalizers, closeAccount });
    const account = await deleted(['billing.example.com/account']);
    let aheadMs = 0;
    for (const clock of [Date, performance]) {
      const now = clock.now.bind(clock);
      const spy = jest.spyOn(clock, 'now').mockImplementation(() => now() + aheadMs);
      afterTest(() => spy.mockRestore());
    }
    const states = [];
    for (const hours of [0, 23, 25]) {
      aheadMs = hours * 3_600_000;
      states.push((await finalizers.finalize(await admin.get(account))).state);
    }
    expect(states).toEqual(['finalizing', 'finalizing', 'finalized']);
    await isReportedAsGivenUp(account);
  });

  test("pino gets each failure and run, and OpenTelemetry a span under the reconcile's", async () => {
    const exporter = new InMemorySpanExporter();
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    afterTest(() => [otel.trace, otel.context, otel.propagation].forEach((api) => api.disable()));
    const lines = [];
    const modules = {
      '@opentelemetry/api': otel,
      'kube-finalizers': library,
      pino: () => pino({}, { write: (line) => lines.push(JSON.parse(line)) }),
    };
    ({ finalizers } = runBlock(KEYS, 'Log and trace', { client: realClient() }, modules));
    const failing = () => Promise.reject(new Error('thrown text'));
    finalizers.register(BUCKET, failing);
    finalizers.register(RECORD, () => ({ requeue: true }), { giveUpAfterMs: 1 });

    const bucket = await deleted([BUCKET, RECORD]);
    const parent = otel.trace.getTracer('test').startSpan('reconcile');
    const reconcile = async () => finalizers.finalize(await admin.get(bucket));
    await otel.context.with(otel.trace.setSpan(otel.context.active(), parent), () =>
      until(async () => (await reconcile()).removed.includes(RECORD)),
    );
    await isReportedAsGivenUp(bucket);

    const { name } = bucket.metadata;
    const [error, warning, info] = [50, 40, 30].map((level) => lines.find((line) => line.level === level));
    expect(error).toMatchObject({ namespace, name, err: { code: 'HANDLER_FAILED' } });
    expect(error.msg).not.toContain('thrown text');
    expect(JSON.stringify(error.err)).toContain('thrown text');
    expect(warning).toMatchObject({ type: 'gaveUp', key: RECORD, object: { name } });
    expect(info).toMatchObject({ msg: 'a handler ran', attempt: 1, object: { name } });
    const span = exporter.getFinishedSpans().find((one) => one.name === BUCKET);
    expect(span).toMatchObject({
      parentSpanContext: { spanId: parent.spanContext().spanId },
      attributes: { outcome: 'failed', attempt: 1 },
      status: { code: otel.SpanStatusCode.ERROR, message: expect.not.stringContaining('thrown text') },
    });
  });

  test('an adopted key is split on a live object, and runs both handlers on a deleted one', async () => {
    runBlock(CONTROLLER, 'Adopt the key that you have today', {
      finalizers,
      ...handlers('deleteRecord', 'deleteBucket'),
    });
    const [live, going] = [await create(['bucket-cleanup']), await deleted(['bucket-cleanup'])];
    await finalizers.finalize(live);
    expect({ keys: (await admin.keys(live)).sort(), calls }).toEqual({ keys: [RECORD, BUCKET], calls: [] });
    await finalizers.finalize(going);
    expect({ keys: await admin.keys(going), calls: calls.sort() }).toEqual({
      keys: undefined,
      calls: ['deleteBucket', 'deleteRecord'],
    });
  });

  test('nested wrappers apply from the outside in, and clean up from the inside out', async () => {
    const order = ['createBucket', 'createRecord', 'deleteRecord', 'deleteBucket'];
    const names = { client: realClient(), ...handlers(...order) };
    const modules = { 'kube-finalizers': library };
    const { reconcile } = runBlock('docs/frameworks.md', 'Let a wrapper call `finalize`', names, modules);
    const bucket = await create();
    await reconcile(bucket);
    await reconcile(await admin.delete(bucket));
    expect({ calls, left: await admin.get(bucket) }).toEqual({ calls: order, left: undefined });
  });

  test('in a deleted namespace, a protected object spares those of its kind that sort after it', async () => {
    const group = `${unique()}.example.com`;
    const kind = { apiVersion: `${group}/v1`, kind: 'Ledger' };
    const [doomed] = await Promise.all([admin.namespace(), admin.installCrd(kind)]);
    const policy = readFileSync(
      path.join(ROOT, 'docs/examples/operator/policies/refuse-deletion.yaml'),
      'utf8',
    )
      .replace('[db.example.com]', `[${group}]`)
      .replace('[databases]', '[ledgers]')
      .replaceAll('database-refuse-deletion', group);
    for (const manifest of loadAll(policy)) {
      await admin.create(manifest);
      afterTest(() => admin.delete(manifest));
    }
    const put = (resource, name, labels?) =>
      admin.create({ ...resource, metadata: { namespace: doomed, name, labels } });
    const guarded = await put(kind, 'b', { 'db.example.com/protected': 'true' });
    const [otherKind] = await Promise.all([put(WIDGET, 'z'), put(kind, 'a'), put(kind, 'c')]);
    const dryRun = `${await admin.pathOf(guarded)}?dryRun=All`;
    await until(async () => (await admin.request('DELETE', dryRun)).status === 403);

    const itsNamespace = await admin.delete({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: doomed },
    });
    await until(async () => JSON.stringify((await admin.get(itsNamespace)).status).includes('is protected'));
    const left = await admin.list(kind, doomed);
    expect({
      left: left.map(({ metadata }) => metadata.name),
      otherKind: await admin.get(otherKind),
    }).toEqual({
      left: ['b', 'c'],
      otherKind: undefined,
    });
    await admin.patch(guarded, { metadata: { labels: null } });
    await until(async () => (await admin.list(kind, doomed)).length === 0);
  });
});
