// The dispatcher by itself: events go in, and reconciles and a stand-in registry show what it made of them.
import { hangs } from '../../behaviour/world';
import { copy, participantOf, start } from './dispatcher-support';
import { takes, tick } from './loop-support';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void (jest.clearAllTimers(), jest.useRealTimers()));

test.each([
  ['during the reconcile, keeps its delay', 50, { requeueAfterMs: 5000 }, 'a'],
  ['during the delay, keeps it', 200, { requeueAfterMs: 5000 }, 'a'],
  ['during a reconcile that names no delay, brings one more', 50, undefined, 'aa'],
  ['after a reconcile that names no delay, brings one more', 200, undefined, 'aa'],
])('the event of our own write, %s', async (_name, atMs, answer, expected) => {
  const { dispatcher, order } = start((object, job) => {
    job.echoes.expect(object, Promise.resolve(copy('a', '2')));
    return takes(100)().then(() => answer);
  });
  dispatcher.changed(copy('a'));
  await tick(atMs);
  dispatcher.changed(copy('a', '2'));
  await tick(1000);
  expect(order()).toBe(expected);
});

test.each([
  ['an object at rest is called then', undefined, 'aa'],
  ['an object that is backing off keeps its backoff', new Error('boom'), 'a'],
])('when a call that was not awaited names a due time, %s', async (_name, answer, expected) => {
  const { dispatcher, jobs, order } = start(() => answer);
  dispatcher.changed(copy('a'));
  await tick();
  jobs.a.dueIn(10);
  await tick(100);
  expect(order()).toBe(expected);
});

test('neither a new object nor a plain deletion jumps the queue', async () => {
  const log = [];
  const onGone = ({ metadata }) => void log.push(metadata.name);
  const { dispatcher } = start(({ metadata }) => (log.push(metadata.name), takes(10)()), {
    workers: 1,
    onGone,
  });
  dispatcher.changed(copy('z'));
  await tick(20);
  for (const name of 'abc') dispatcher.changed(copy(name, '1', { deletionTimestamp: 'then' }));
  dispatcher.deleted(copy('z'), true);
  await tick(100);
  expect(log.join('')).toBe('zabcz');
});

test('calls back after the backlog of the lane that the object is in', async () => {
  const seen = [];
  const { dispatcher, jobs, order } = start(takes(10), { workers: 1 });
  for (const name of 'abc') dispatcher.changed(copy(name));
  await tick();
  jobs.a.afterBacklog(() => seen.push(order()));
  await tick(100);
  expect(seen).toEqual(['abc']);
});

test('starts no reconcile once its signal has aborted', async () => {
  const term = new AbortController();
  const { dispatcher, order } = start(() => term.abort(), { workers: 1, signal: term.signal });
  for (const name of 'ab') dispatcher.changed(copy(name));
  await tick(100);
  expect(order()).toBe('a');
});

test('on stopping, abandons a waiting repair at once although a reconcile hangs, but not a running one', async () => {
  const members = { a: participantOf(60_000), b: participantOf(60_000) };
  const { dispatcher } = start(({ metadata: { name } }, job) =>
    members[name] ? job.join(members[name], [], false) : hangs(),
  );
  for (const name of 'abh') dispatcher.changed(copy(name));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick(200);
  dispatcher.deleted(copy('b'), true);
  await tick(50);
  void dispatcher.stop();
  expect({ a: members.a.log, b: members.b.log }).toEqual({ a: ['ran', 'abandoned'], b: [] });
});

describe('a call that joins after the object has gone', () => {
  async function gone() {
    const started = start();
    started.dispatcher.changed(copy('a'));
    await tick();
    started.dispatcher.deleted(copy('a'), true);
    await tick();
    return { ...started, member: participantOf() };
  }

  test('gets its repair, and after a further call is told to forget', async () => {
    const { jobs, member } = await gone();
    jobs.a.join(member, [], false);
    await tick(200);
    jobs.a.join(member, [], false);
    await tick(200);
    expect(member.log).toEqual(['ran', 'forgot']);
  });

  test('is only told to forget once the loop has stopped', async () => {
    const { dispatcher, jobs, member } = await gone();
    await dispatcher.stop();
    jobs.a.join(member, [], false);
    await tick(200);
    expect(member.log).toEqual(['forgot']);
  });
});

test('reports a repair that a reconcile in flight turns out to owe while the loop stops', async () => {
  const member = participantOf();
  const { dispatcher } = start((_object, job) => takes(100)().then(() => job.join(member, [], false)));
  dispatcher.changed(copy('a'));
  await tick();
  dispatcher.deleted(copy('a'), true);
  void dispatcher.stop();
  await tick(200);
  expect(member.log).toEqual(['abandoned']);
});

test('reports a reconcile as hanging only a minute after it last waited for a slow handler', async () => {
  const { dispatcher, jobs, onError } = start(hangs);
  dispatcher.changed(copy('a'));
  await tick();
  const resume = jobs.a.rest(() => false);
  await tick(90_000);
  resume();
  await tick(40_000);
  expect(onError).not.toHaveBeenCalled();
  await tick(60_000);
  expect(onError.mock.calls).toMatchObject([
    [{ message: expect.stringContaining('running for 60 s') }, copy('a')],
  ]);
});

test('takes a live object before the rest of a backlog of terminating ones', async () => {
  const { dispatcher, order } = start(takes(10), { workers: 1 });
  for (const name of 'abc') dispatcher.changed(copy(name, '1', { deletionTimestamp: 'then' }));
  dispatcher.changed(copy('L'));
  await tick(100);
  expect(order()).toBe('Labc');
});

test('tries a repair again at once if it was asked for while it ran, ahead of other deletions', async () => {
  const member = participantOf(60_000);
  const { dispatcher, jobs } = start(
    ({ metadata }, job) => (metadata.name === 'a' ? job.join(member, [], false) : takes(1000)()),
    { workers: 1 },
  );
  dispatcher.changed(copy('a'));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick(50);
  for (const name of 'bc') dispatcher.changed(copy(name, '1', { deletionTimestamp: 'then' }));
  jobs.a.nudge();
  await tick(1500);
  expect(member.log).toEqual(['ran', 'ran']);
});

test('keeps no slot for a reconcile that has been reported as hanging, even for a patient invitation', async () => {
  const { dispatcher, jobs } = start(hangs);
  const over = jest.fn();
  dispatcher.changed(copy('a'));
  await tick(61_000);
  jobs.a.invite(over, true);
  expect(over).toHaveBeenCalledTimes(1);
});

test('starts no second repair under one name once its signal has aborted', async () => {
  const term = new AbortController();
  const onGone = jest.fn(() => term.abort());
  const { dispatcher } = start(undefined, { signal: term.signal, onGone });
  for (const uid of ['first', 'second']) {
    dispatcher.changed(copy('a', '1', { uid }));
    dispatcher.deleted(copy('a', '2', { uid }), true);
  }
  await tick(100);
  expect(onGone).toHaveBeenCalledTimes(1);
});

test('puts an object that is enqueued during its reconcile behind those that come before that ends', async () => {
  const { dispatcher, order } = start(takes(100), { workers: 1 });
  dispatcher.changed(copy('a'));
  await tick(50);
  dispatcher.enqueue('/a');
  dispatcher.changed(copy('b'));
  await tick(1000);
  expect(order()).toBe('aba');
});
