// A controller runs, and is silent about an object. A removal is offered only where more than that shows it has let go.
import { WIDGET } from '../../support/admin';
import { admin, describeReal } from '../../support/real';
import { CONFIG_MAP, json, paste, proxied } from './command';
import {
  abandoned,
  aged,
  createdAgo,
  deletedAgo,
  event,
  grant,
  newController,
  podOf,
  READY,
  workload,
} from './staging';

const [HOUR, DAY] = [3600, 86_400];

describeReal('a running controller that is silent', () => {
  let namespace, controller, pod;
  beforeEach(async () => {
    namespace = await admin.namespace();
    controller = newController();
    pod = await podOf(await workload(namespace, controller.manager), READY);
    await grant(namespace, 'default', [{ apiGroups: ['*'], resources: ['*'], verbs: ['update'] }]);
  });
  const under = ({ apiVersion, kind, metadata: { name, uid } }) => ({
    namespace,
    ownerReferences: [{ apiVersion, kind, name, uid }],
  });
  const create = (resource, name, metadata?) =>
    admin.create({ ...resource, metadata: { namespace, name, ...metadata } });
  const child = async (owner, resource = CONFIG_MAP) =>
    aged(await abandoned(controller, { ...under(owner), name: 'child' }, { resource }), 5 * DAY);
  const ask = async ({ kind }, options?) =>
    (await json(['why', `${kind}/child`, '-n', namespace], options)).object.finalizers[0];

  async function expectNone(object, options?) {
    const { controller: found, lastResort } = await ask(object, options);
    expect({ verdict: found.verdict, lastResort }).toEqual({ verdict: 'running' });
  }

  describe('about the child of an owner that has gone', () => {
    async function orphan({ ownerKind = WIDGET, kind = CONFIG_MAP, started = HOUR } = {}) {
      const owner = await create(ownerKind, 'owner');
      const object = await child(owner, kind);
      await admin.delete(owner);
      await createdAgo(pod, started);
      return object;
    }

    it('gets its log, and then the removal', async () => {
      const object = await orphan();
      const key = await ask(object);
      expect(key).toMatchObject({
        controller: { verdict: 'running' },
        notes: [{ message: expect.stringContaining('its owner Widget owner has gone') }],
        next: { commands: expect.arrayContaining([expect.stringContaining('kubectl logs')]) },
        lastResort: { advice: expect.stringContaining('only if its log shows no work') },
      });
      await paste(key.lastResort.commands[0]);
      expect(await admin.get(object)).toBeUndefined();
    });

    it('gets a restart first, if it has had none since the deletion', async () => {
      const { next, lastResort } = await ask(await orphan({ started: DAY }));
      expect(lastResort).toBeUndefined();
      expect(next.advice).toContain('20 minutes after a restart, run this again');
      expect(next.commands).toContainEqual(expect.stringContaining('rollout restart'));
    });

    it.each([
      ['it was restarted 10 minutes ago', () => orphan({ started: 600 })],
      [
        'the owner exists',
        () => createdAgo(pod, HOUR).then(async () => child(await create(WIDGET, 'owner'))),
      ],
      ["the owner was another project's", () => orphan({ ownerKind: CONFIG_MAP })],
      ['the child is of its own kinds', () => orphan({ kind: WIDGET })],
      ['the deletion is 10 minutes old', async () => deletedAgo(await orphan(), 600)],
      ['it has written to the child since', async () => aged(await orphan(), HOUR)],
      [
        'it has sent an Event since',
        async () => {
          const object = await orphan();
          await event(object, {
            type: 'Normal',
            reason: 'Synced',
            source: { component: controller.manager },
          });
          return object;
        },
      ],
    ])('may yet finish if %s', async (_, stage) => expectNone(await stage()));

    it('may yet finish if the owners cannot be listed', async () => {
      const { proxy, config } = await proxied();
      proxy.intercept = ({ path }) => (path.includes('/widgets?') ? { status: 403 } : undefined);
      await expectNone(await orphan(), { config });
    });
  });
});
