// The registry and the command together: what one says on the object, the other must end.
import { reconcileLoop } from 'kube-finalizers';
import { realWorld } from '../behaviour/real-world';
import { A as BACKUP, B as DROP, C as NOTIFY, useWorld, waits } from '../behaviour/world';
import { afterTest, describeReal } from '../support/real';
import { until } from '../support/until';
import { paste, run } from './cli/command';

const OLD = 'old.example.com/key';
const AFTER_BACKUP = { after: [BACKUP] };
const SPLIT = { formerly: [OLD] };

describeReal('the wait for a missing key', () => {
  const world = useWorld(realWorld);
  let ran;
  beforeEach(() => void (ran = []));
  const logs = (_object, { key }) => void ran.push(key);

  /** `keys` maps each key to its options, with a `handler` if it does more than log its run. */
  function operator(keys, options?) {
    const entries = Object.entries(keys).map(([key, { handler = logs, ...own }]) => [key, [handler, own]]);
    const loop = reconcileLoop(
      world.informer(),
      world.registry(Object.fromEntries(entries), options).finalize,
    );
    afterTest(() => loop.stop());
    return loop;
  }
  const why = async ({ metadata }) => (await run(['why', 'widget/widget', '-n', metadata.namespace])).stdout;
  const gone = (object) => until(async () => !(await world.get(object)));

  /** Waits until the registry has said that it waits for the key, anywhere. */
  const awaiting = (object, key) =>
    until(async () =>
      JSON.stringify([await world.get(object), await world.events()]).includes(`waiting for ${key}, which`),
    );

  async function skip(object, key) {
    await awaiting(object, key);
    const steps = (await why(object)).split('Next:')[1];
    expect(steps).toMatch(/catchUp: true.*no later key has started[^]*To skip/);
    const commands = steps.match(/kube-finalizers remove .*/g);
    expect({ ran, commands }).toEqual({ ran: [], commands: [expect.stringContaining(`--key ${key}`)] });
    expect(await paste(commands[0])).toMatchObject({ code: 0, stderr: '' });
  }

  test('ends with the command that its message gives, and only the later key runs', async () => {
    const object = await world.terminating([DROP]);
    operator({ [BACKUP]: {}, [DROP]: AFTER_BACKUP });
    const [, command] = /`kubectl finalizers (.*?)`/.exec(await until(() => world.annotation(object, DROP)));
    expect(ran).toEqual([]);
    expect(await run([...command.split(' '), '--yes'])).toMatchObject({ code: 0 });
    await gone(object);
    expect(ran).toEqual([DROP]);
  });

  describe.each([
    ['annotations', {}],
    ['a condition', { annotate: false, events: 'off', condition: 'CleanupPending' }],
    ['Events', { annotate: false, events: 'all' }],
  ])('ends with the command that why gives, from %s', (_, options) => {
    test.each([
      [
        'for a chain of keys',
        [DROP, NOTIFY],
        { [NOTIFY]: { after: [DROP] }, [BACKUP]: {}, [DROP]: AFTER_BACKUP },
      ],
      [
        'for the keys that an old one was split into',
        [OLD],
        { [BACKUP]: {}, [DROP]: { ...SPLIT, ...AFTER_BACKUP }, [NOTIFY]: { ...SPLIT, after: [DROP] } },
      ],
      [
        'for those keys, registered in the other order',
        [OLD],
        { [NOTIFY]: { ...SPLIT, after: [DROP] }, [DROP]: { ...SPLIT, ...AFTER_BACKUP }, [BACKUP]: {} },
      ],
    ])('%s', async (_name, held, keys) => {
      const object = await world.terminating(held);
      operator(keys, options);
      await skip(object, BACKUP);
      await gone(object);
      expect(ran).toEqual([DROP, NOTIFY]);
    });
  });

  test('ends key by key when the missing keys were split from one', async () => {
    const object = await world.terminating([DROP]);
    operator({ [BACKUP]: SPLIT, [NOTIFY]: SPLIT, [DROP]: { after: [BACKUP, NOTIFY] } });
    await skip(object, BACKUP);
    await until(async () => (await world.annotation(object, DROP)).includes(NOTIFY));
    await skip(object, NOTIFY);
    await gone(object);
    expect(ran).toEqual([DROP]);
  });

  test('does not begin when the command removes the old name of split keys', async () => {
    const object = await world.terminating([OLD, DROP]);
    const stuck = { ...SPLIT, handler: waits };
    operator({ [BACKUP]: stuck, [NOTIFY]: stuck, [DROP]: { after: [BACKUP, NOTIFY] } });
    await until(() => world.annotation(object, OLD));
    await run(['remove', 'widget/widget', '-n', object.metadata.namespace, '--key', OLD, '--yes']);
    await gone(object);
    expect(ran).toEqual([DROP]);
  });

  test('ends with the other way on, which runs the missing key first', async () => {
    const object = await world.terminating([DROP]);
    const loop = operator({ [BACKUP]: {}, [DROP]: AFTER_BACKUP });
    await awaiting(object, BACKUP);
    expect(await why(object)).toContain('register it with `catchUp: true`');
    await loop.stop();
    operator({ [BACKUP]: { catchUp: true }, [DROP]: AFTER_BACKUP });
    await gone(object);
    expect(ran).toEqual([BACKUP, DROP]);
  });
});
