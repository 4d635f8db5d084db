// What the dispatcher does for an object that has gone.
import { A } from '../../behaviour/world';
import { copy, participantOf, start } from './dispatcher-support';
import { takes, tick } from './loop-support';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void (jest.clearAllTimers(), jest.useRealTimers()));

test("does not hurry a repair by the delay that the object's last reconcile named", async () => {
  const member = participantOf(60_000);
  const { dispatcher } = start((_object, job) => {
    job.join(member, [], false);
    return takes(100)().then(() => ({ requeueAfterMs: 50 }));
  });
  dispatcher.changed(copy('a'));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick(1000);
  expect(member.log).toEqual(['ran']);
});

test('takes an object that went with its keys before a backlog of terminating ones', async () => {
  const log = [];
  const note = ({ metadata }) => (log.push(metadata.name), takes(10)());
  const { dispatcher } = start((object, job) => (job.join(participantOf(), [A], false), note(object)), {
    workers: 1,
    onGone: note,
  });
  const live = copy('z', '1', { finalizers: [A] });
  dispatcher.changed(live);
  await tick(20);
  for (const name of 'abc') dispatcher.changed(copy(name, '1', { deletionTimestamp: 'then' }));
  dispatcher.deleted(live, true);
  await tick(300);
  expect(log.join('')).toBe('zazbc');
});

test('keeps no slot for a repair that has finished', async () => {
  const over = jest.fn();
  const { dispatcher, jobs } = start((_object, job) => job.join(participantOf(), [], false));
  dispatcher.changed(copy('a'));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick(50);
  jobs.a.invite(over, true);
  const duringRepair = over.mock.calls.length;
  await tick(100);
  expect({ duringRepair, after: over.mock.calls.length }).toEqual({ duringRepair: 0, after: 1 });
});

test('has a call that joins a finished departure forget it, while the loop is still stopping', async () => {
  const member = participantOf();
  const { dispatcher, jobs } = start(({ metadata }) => (metadata.name === 'b' ? takes(1000)() : undefined));
  for (const name of 'ab') dispatcher.changed(copy(name));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick();
  void dispatcher.stop();
  jobs.a.join(member, [], false);
  await tick(1000);
  expect(member.log).toEqual(['forgot']);
});

test("on stopping, abandons the repair of a call that joined during another's last try", async () => {
  const late = participantOf(60_000);
  const { dispatcher, jobs } = start((_object, job) => job.join(participantOf(), [], false));
  dispatcher.changed(copy('a'));
  await tick();
  dispatcher.deleted(copy('a'), true);
  await tick(50);
  jobs.a.join(late, [], false);
  await tick(500);
  await dispatcher.stop();
  expect(late.log).toEqual(['ran', 'abandoned']);
});
