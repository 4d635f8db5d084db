// Real reconciles wait, queue and batch around `finalize`, and lose the lead at any moment.
import { AsyncResource } from 'node:async_hooks';
import { scenarios } from './hostile/scenario';
import { simulate } from './hostile/simulate';
import { holdsFor, useSimulatedTime } from './settings';

useSimulatedTime();

// A real timer's callback runs in the context in which the timer was set, and a fake one's does not.
beforeAll(() => {
  const spy = jest.mocked(setTimeout);
  const { clock } = setInterval;
  spy.mockImplementation((callback, ...rest) => clock.setTimeout(AsyncResource.bind(callback), ...rest));
});

test('hostile reconciles break no guarantee, and leave nothing behind once the faults stop', async () => {
  await holdsFor(scenarios, 300, simulate, [
    'direct',
    'pool of 1',
    'pool of 3',
    'batcher',
    'enqueues later',
    'calls again later',
    'drops the result',
    'throws the error',
    'two registries',
    'an outer handler',
    'a queue of names',
    'a reused watch',
    'a term that ends by abort in a reconcile',
    'a term that ends by stop in a reconcile',
    'an object finished by another replica',
    "a key's last slot taken",
    'a handler that outlasts its signal',
    'a change of status during a backoff',
    'an object unfinished when the faults stop',
    'a backoff that has grown',
    'a forced key',
    'a repair',
  ]);
});
