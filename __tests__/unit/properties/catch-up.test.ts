import { holdsFor, useSimulatedTime } from './settings';
import { catchUpScenarios } from './simulation/scenario';
import { simulate } from './simulation/simulate';

const CASES = [
  ...['caught up', 'caught up after a crash', 'caught up after an upgrade', 'handler after a caught-up key'],
  ...['a finished key keeps the object', 'removed: it only kept the object'],
];
const WITH_REQUESTS = ['lost reply to a stored write', 'failed test', 'last key by update'];

useSimulatedTime();

test.each([
  ['a registry with a client', 'attached', 1, 200, [...WITH_REQUESTS, 'cancelled', 'too late to catch up']],
  ['a detached registry', 'detached', 1, 100, []],
  ['a registry in reconcileLoop', 'loop', 1, 100, WITH_REQUESTS],
  ['nested wrappers in reconcileLoop', 'loop', 3, 100, WITH_REQUESTS],
] as const)(
  '`catchUp` loses no key, and runs none too late, under faults for %s',
  (_, mode, layers, count, cases) =>
    holdsFor(catchUpScenarios(layers), count, (scenario, reached) => simulate(scenario, mode, reached), [
      ...CASES,
      ...cases,
    ]),
);
