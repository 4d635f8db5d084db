import { holdsFor, useSimulatedTime } from './settings';
import { scenarios } from './simulation/scenario';
import { simulate } from './simulation/simulate';

const EVERYWHERE = [
  ...['proceed', 'finalizing', 'finalized', 'waiting', 'blocked', 'failed'],
  ...['HANDLER_FAILED', 'HANDLER_TIMEOUT', 'INVALID_ANSWER', 'WHEN_FAILED', 'ABORTED'],
  ...['cleaned up', 'cleaned up while live', 'dropped', 'given up', 'renamed'].map(
    (why) => `removed: ${why}`,
  ),
  ...['duplicates removed', 'status before removal', 'ordered handler', 'ordered handler after a crash'],
];
const WITH_REQUESTS = [
  ...['gone', 'annotation', 'failed test', 'lost reply to a stored write', 'patch meets a namesake'],
  'last key by update',
  ...['THROTTLED', 'SERVER_ERROR', 'UNREACHABLE', 'FORBIDDEN'],
];
const BY_HAND = ['concurrent calls', 'live copy after a terminating one'];
const NESTED = ['apply', 'outer handler'];

useSimulatedTime();

test.each([
  [
    'a registry with a client',
    'attached',
    1,
    600,
    ['a missing key that was skipped', ...WITH_REQUESTS, ...BY_HAND],
  ],
  ['a detached registry', 'detached', 1, 300, BY_HAND],
  ['nested wrappers', 'nested', 3, 300, [...WITH_REQUESTS, ...BY_HAND, ...NESTED]],
  ['a registry in reconcileLoop', 'loop', 1, 250, WITH_REQUESTS],
  ['nested wrappers in reconcileLoop', 'loop', 3, 250, [...WITH_REQUESTS, ...NESTED]],
] as const)('the guarantees hold under faults for %s', (_, mode, layers, count, cases) =>
  holdsFor(scenarios(layers), count, (scenario, reached) => simulate(scenario, mode, reached), [
    ...EVERYWHERE,
    ...cases,
  ]),
);
