import { missingKeyMessage } from '../../../lib/reporting/missing-key';
import { WIDGET } from '../../support/admin';
import { admin, describeReal } from '../../support/real';
import { webhookOn } from '../../support/webhook';
import { A as BACKUP, B as DROP, oneLine, run, start, stuckObject } from './command';

describeReal('a key that later keys wait for, and that the object lacks', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const message = (key = BACKUP) => missingKeyMessage({ ...WIDGET, namespace, name: 'w' }, key);
  const widget = (finalizers, said?) =>
    stuckObject(WIDGET, { namespace, name: 'w', finalizers, annotations: { [`pending.${DROP}`]: said } });
  const waiting = (key?) => widget([DROP], `blocked: ${message(key)}`);
  const args = (key = BACKUP) => ['remove', 'widget/w', '-n', namespace, '--key', key];
  const why = async () => (await run(['why', 'widget/w', '-n', namespace])).stdout;
  async function stateOf(object) {
    const { finalizers, annotations = {}, uid } = (await admin.get(object)).metadata;
    return { finalizers, skipped: annotations[`catch-up.${BACKUP}`] === `skipped ${uid}` };
  }
  const SKIPPED = { finalizers: [DROP], skipped: true };
  const refuseRecords = (object) =>
    webhookOn(object, ({ object: { metadata } }) => ({
      allowed: !metadata.annotations?.[`catch-up.${BACKUP}`],
    }));

  it("is skipped by the message's own command, after why has given both ways on", async () => {
    const object = await waiting();
    const [, command] = /`kubectl finalizers (.*?)`/.exec(message());
    const [tree, steps] = (await why()).split('Next:');
    expect(tree).not.toContain('…');
    expect(steps).toMatch(/catchUp: true.*no later key has started[^]*To skip/);
    expect(steps.match(/remove .*/g)).toEqual([command]);
    expect(await run([...command.split(' '), '--yes'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`that ${BACKUP} is skipped`),
    });
    expect(await stateOf(object)).toEqual(SKIPPED);
    expect(await why()).not.toContain('To skip the cleanup');
  });

  it('is skipped by --all', async () => {
    const object = await waiting();
    await run(['remove', 'widgets', '--all', '-n', namespace, '--key', BACKUP, '-y']);
    expect(await stateOf(object)).toEqual(SKIPPED);
  });

  it('is named when the key that was typed is another', async () => {
    const object = await waiting();
    expect(oneLine(await run([...args(`${BACKUP}s`), '-y']))).toContain(`They wait for ${BACKUP}.`);
    expect(await admin.get(object)).toEqual(object);
  });

  it('is found in a condition, where there is no annotation', async () => {
    const object = await widget([DROP]);
    const conditions = [{ type: 'Finalizers', status: 'True', message: `${DROP} blocked: ${message()}` }];
    await admin.patch(object, { status: { conditions } }, '/status');
    await run([...args(), '-y']);
    expect(await stateOf(object)).toEqual(SKIPPED);
  });

  it('is skipped only by a person when nothing shows the wait, and a script is told how', async () => {
    const object = await widget([DROP]);
    expect(oneLine(await run([...args(), '-y']))).toContain(
      `--overwrite 'catch-up.${BACKUP}=skipped ${object.metadata.uid}'`,
    );
    expect(await admin.get(object)).toEqual(object);
    const { child, done } = start(args(), { terminal: true });
    child.stdin.write('y\n');
    expect((await done).stderr).toContain('Check its spelling');
    expect(await stateOf(object)).toEqual(SKIPPED);
  });

  it('goes into no command unless it is a valid key', async () => {
    await widget([DROP], 'blocked: waiting for a.io/$(id), which is missing');
    expect(await why()).not.toContain('--key');
  });

  it('says what to do when the record is refused, whether or not the object holds the key', async () => {
    const object = await widget([BACKUP, DROP], `blocked: ${message()}`);
    await refuseRecords(object);
    const stderr = expect.stringContaining('`catchUp: false`');
    expect(await run([...args(), '-y'])).toMatchObject({ code: 0, stderr });
    expect(await run([...args(), '-y'])).toMatchObject({ code: 1, stderr });
    expect(await stateOf(object)).toEqual({ finalizers: [DROP], skipped: false });
  });
});
