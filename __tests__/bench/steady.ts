// A live object that holds its keys: `finalize` against the check that one would write inline.
import { fakeCluster } from 'kube-finalizers/testing';
import { WIDGET } from '../support/admin';
import { alternate, time } from './measure';
import { KEYS, registryOf } from './registry';

const CALLS = 500_000;

export async function run() {
  const cluster = fakeCluster();
  const make = (prefix, spec) =>
    Array.from({ length: 64 }, (_, index) =>
      cluster.create({
        ...WIDGET,
        spec,
        metadata: { namespace: 'n', name: `${prefix}${index}`, finalizers: KEYS },
      }),
    );
  const small = make('small', { on: true });
  const large = make('large', {
    on: true,
    items: Array.from({ length: 10_000 }, (_, id) => ({ id, text: 'x'.repeat(32) })),
  });

  const plain = registryOf(cluster.client);
  const policies = registryOf(cluster.client, {
    optionsFor: (index) =>
      [{ when: ({ spec }) => spec.on, unmatched: 'drop' }, { formerly: ['old'] }, { after: [KEYS[0]] }][
        index
      ],
  });
  const pausing = registryOf(cluster.client, { pause: () => ({ message: 'protected' }) });
  // A registry that has been running for a while looks uids up in a full memory.
  const seasoned = registryOf(cluster.client);
  for (let index = 0; index < 50_000; index++) {
    await seasoned.finalize({
      ...WIDGET,
      metadata: { name: 'n', uid: crypto.randomUUID(), deletionTimestamp: 'then' },
    });
  }
  const inline = async ({ metadata }) => ({
    proceed: !metadata.deletionTimestamp && KEYS.every((key) => metadata.finalizers.includes(key)),
  });

  const calling = (check, objects) => () =>
    time(async () => {
      for (let call = 0; call < CALLS; call++) {
        if (!(await check(objects[call & 63])).proceed) throw new Error('did not proceed');
      }
    });
  const ms = await alternate(
    {
      inline: calling(inline, small),
      'a small object': calling(plain.finalize, small),
      'a 500 KB object': calling(plain.finalize, large),
      'with when, formerly and after': calling(policies.finalize, small),
      'with pause': calling(pausing.finalize, small),
      'with 50,000 uids remembered': calling(seasoned.finalize, small),
    },
    9,
  );
  const { inline: baseline, ...ours } = ms;
  return [
    ...Object.entries(ours).map(([name, value]) => ({
      name: `time against an inline check: ${name}`,
      value: value / baseline,
      atMost: 5,
    })),
    {
      name: 'nanoseconds a call, for a small object',
      value: Math.round((ours['a small object'] * 1e6) / CALLS),
    },
    { name: 'requests, also with pause', value: cluster.requests.length, atMost: 0 },
    { name: 'copies', value: Number((await plain.finalize(large[0])).object !== large[0]), atMost: 0 },
  ];
}
