// The reply to a call's last write, that of its report, can show something new.
import { apiOf } from '../../../lib/cluster/client';
import { A, B, codesOf, done, throws, waits } from '../../behaviour/world';
import { takes, tick, useLoop } from '../controller/loop-support';

const bed = useLoop();
const beforeNextPatch = (before, more = {}) =>
  bed.cluster.inject({ verb: 'patch', times: 1, before, ...more });
const stripKeys = (object) =>
  bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, finalizers: [] } });

test('a `when` that has broken meanwhile is reported', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const when = ({ spec }) => spec !== 'bad' || throws();
  beforeNextPatch(() => bed.change(object, { spec: 'bad' }));
  const result = await bed
    .registry({ [A]: waits, [B]: [waits, { when, unmatched: 'keep' }] })
    .finalize(object);
  expect(result.err.errors).toMatchObject([{ code: 'WHEN_FAILED', key: B }]);
});

test('a refused removal is no error if the object has gone meanwhile', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  beforeNextPatch(() => stripKeys(object), { verb: 'update', answer: 403 });
  const result = await bed.registry({ [A]: done }).finalize(object);
  expect({ state: result.state, requeue: result.requeue, codes: codesOf(result) }).toEqual({
    state: 'gone',
    requeue: false,
  });
});

test('a live object that has lost a key meanwhile does not proceed', async () => {
  const object = bed.create('n', [A, B]);
  const { finalize } = bed.registry({ [A]: [waits, { when: () => false, unmatched: 'cleanup' }], [B]: done });
  beforeNextPatch(() => bed.change(object, { metadata: { ...object.metadata, finalizers: [A] } }));
  expect(await finalize(object)).toMatchObject({ proceed: false, requeueAfterMs: 100 });
});

describe('an object that is live again, as after a restore,', () => {
  beforeEach(() => {
    const { transport } = apiOf(bed.cluster.client);
    const send = transport.send.bind(transport);
    jest.spyOn(transport, 'send').mockImplementation(async (request) => {
      const reply = await send(request);
      if (request.verb === 'patch') delete reply.body.metadata.deletionTimestamp;
      return reply;
    });
  });

  test('does not proceed in the call that found it terminating', async () => {
    const result = await bed.registry({ [A]: waits }).finalize(bed.cluster.get(bed.deleted('n', [A])));
    expect({ proceed: result.proceed, codes: codesOf(result) }).toEqual({
      proceed: false,
      codes: ['INVALID_OBJECT'],
    });
  });

  test('does not end the call before its slow handler', async () => {
    const [object, returned] = [bed.cluster.get(bed.deleted('n', [A, B])), jest.fn()];
    void bed
      .registry({ [A]: waits, [B]: takes(3000) })
      .finalize(object)
      .then(returned);
    await tick(2999);
    expect(bed.requests().map(({ verb }) => verb)).toContain('patch');
    expect(returned).not.toHaveBeenCalled();
    await tick(1);
    expect(returned).toHaveBeenCalled();
  });
});
