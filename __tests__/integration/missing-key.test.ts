// The registry and the command together: what one says on the object, the other must end.
import { reconcileLoop } from 'kube-finalizers';
import { realWorld } from '../behaviour/real-world';
import { A as BACKUP, B as DROP, useWorld } from '../behaviour/world';
import { afterTest, describeReal } from '../support/real';
import { until } from '../support/until';
import { run } from './cli/command';

describeReal('the wait for a missing key', () => {
  const world = useWorld(realWorld);

  test('ends with the command that its message gives, and only the later key runs', async () => {
    const [object, ran] = [await world.terminating([DROP]), []];
    const logs = (_object, { key }) => void ran.push(key);
    const { finalize } = world.registry({ [BACKUP]: logs, [DROP]: [logs, { after: [BACKUP] }] });
    const loop = reconcileLoop(world.informer(), finalize);
    afterTest(() => loop.stop());
    const [, command] = /`kubectl finalizers (.*?)`/.exec(await until(() => world.annotation(object, DROP)));
    expect(ran).toEqual([]);
    expect(await run([...command.split(' '), '--yes'])).toMatchObject({ code: 0 });
    await until(async () => !(await world.get(object)));
    expect(ran).toEqual([DROP]);
  });
});
