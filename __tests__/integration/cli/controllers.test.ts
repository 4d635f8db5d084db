import { inParallel } from '../../bench/measure';
import { unique, WIDGET } from '../../support/admin';
import { admin, afterTest, describeReal } from '../../support/real';
import { syntheticConfigMaps } from '../../support/synthetic-list';
import { until } from '../../support/until';
import { CONFIG_MAP, json, namespaceNamed, paste, proxied, run } from './command';
import {
  abandoned,
  aged,
  ago,
  deletedAgo,
  event,
  grant,
  heldBy,
  lease,
  newController,
  pod,
  podOf,
  RBAC,
  READY,
  userWho,
  workload,
} from './staging';

const WRITE_WIDGETS = [{ apiGroups: ['*'], resources: ['widgets'], verbs: ['update'] }];

// Each kind is listed, and other test files install theirs on this server at any time.
const isOtherTestsKind = (path) => /^\/apis\/[^/]*example\./.test(path) && !path.includes('/widgets');

describeReal("another controller's key", () => {
  let namespace, controller;
  beforeEach(async () => {
    namespace = await admin.namespace();
    controller = newController();
  });
  const held = (options?, metadata?) => heldBy(controller, { namespace, name: 'w', ...metadata }, options);
  const left = (options?, metadata?) => abandoned(controller, { namespace, name: 'w', ...metadata }, options);
  const why = async (options?) => (await run(['why', 'widget/w', '-n', namespace], options)).stdout;
  const key = async (options?) =>
    (await json(['why', 'widget/w', '-n', namespace], options)).object.finalizers[0];
  const firstStep = (text) => text.split('Next:\n')[1].split('\n- ')[0];

  async function running(name = controller.manager) {
    const deployment = await workload(namespace, name);
    await podOf(deployment, READY);
    return deployment;
  }

  describe('the verdict', () => {
    it('is down for a Deployment scaled to 0 with an expired Lease, and offers scaling but no forcing', async () => {
      await held();
      await workload(namespace, controller.manager, { replicas: 0 });
      await grant(namespace, 'default', WRITE_WIDGETS);
      await lease(namespace, 'a1b2c3', `${controller.manager}-7d9f-x2k_1234`, 7200);
      expect((await key()).controller).toEqual({
        verdict: 'down',
        evidence: [
          `Deployment ${namespace}/${controller.manager} is scaled to 0`,
          expect.stringMatching(/^Lease \S+a1b2c3 has expired \(last renewed (1h59m|2h) ago\)$/),
        ],
      });
      const text = await why();
      expect(firstStep(text)).toContain(
        `kubectl scale deployment.apps/${controller.manager} -n ${namespace} --replicas=1`,
      );
      expect(text).toMatch(/\nDeleted by mistake\? .*\nNext:\n/);
      expect(text).not.toContain('kube-finalizers remove');
      expect((await run(['stuck', 'widgets', '-n', namespace])).stderr).toMatch(
        /controller is down: .* scaled to 0/,
      );
    });

    it('is down for a StatefulSet that crash-loops', async () => {
      await held();
      const state = { waiting: { reason: 'CrashLoopBackOff' } };
      const containerStatuses = [
        { name: 'main', image: 'none', imageID: '', ready: false, restartCount: 14, state },
      ];
      await podOf(await workload(namespace, controller.manager, { kind: 'StatefulSet' }), {
        containerStatuses,
      });
      const { controller: found, next } = await key();
      expect(found.verdict).toBe('down');
      expect(found.evidence[1]).toContain('is crash-looping (CrashLoopBackOff, 14 restarts)');
      expect(next.commands).toEqual([expect.stringMatching(/^kubectl logs pod\/.* --previous$/)]);
    });

    it('is down for ready Pods that have let their Lease expire', async () => {
      await held();
      await running();
      await lease(namespace, `${controller.manager}-lock`, 'someone', 600);
      expect(await key()).toMatchObject({
        controller: { verdict: 'down' },
        next: { advice: expect.stringContaining('does not renew its Lease') },
      });
    });

    it('is running for ready Pods, names rights that they lack, and offers no removal', async () => {
      await held();
      await running();
      expect((await key()).controller.verdict).toBe('running');
      const denied = `ServiceAccount ${namespace}/default may neither patch nor update widgets.test.example.com`;
      expect(firstStep(await why())).toContain(denied);

      await grant(namespace, 'default', WRITE_WIDGETS);
      const text = await why();
      expect(firstStep(text)).toContain(`kubectl logs deployment.apps/${controller.manager}`);
      expect(text).not.toMatch(/remove|may neither/);
    });

    it("does not take a Lease for expired because this machine's clock is ahead", async () => {
      await held();
      await running();
      await lease(namespace, controller.manager, 'someone', 0);
      const ahead = 'data:text/javascript,const{now}=Date;Date.now=()=>now()+36e5';
      expect((await key({ env: { NODE_OPTIONS: `--import=${ahead}` } })).controller.verdict).toBe('running');
    });

    it('finds a scaffolded operator, whose manager is just "manager", by its Lease and its domain', async () => {
      const company = `${unique('co')}.io`;
      controller = { ...controller, key: `${controller.product}.${company}/cleanup`, manager: 'manager' };
      await held();
      const { metadata } = await running(`acme-${controller.product}-controller-manager`);
      await lease(namespace, `1a2b.${company}`, `${metadata.name}-7d9f-x2k_1`, 0);
      await workload(namespace, 'other-controller-manager', { replicas: 0 });
      await lease(namespace, `3c4d.${company}`, 'other-controller-manager-1_1', 7200);
      expect((await key()).controller).toEqual({
        verdict: 'running',
        evidence: [
          expect.stringContaining(metadata.name),
          expect.stringContaining(`1a2b.${company} is held`),
          expect.stringContaining('may neither patch'),
        ],
      });
    });

    it('is running for a Pod of a ReplicaSet that belongs to no Deployment', async () => {
      const { metadata } = await workload(namespace, 'rollout', { kind: 'ReplicaSet' });
      const ownerReferences = [
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'rollout', uid: metadata.uid },
      ];
      await pod({ namespace, name: `${controller.manager}-7d9f-x2k`, ownerReferences }, { status: READY });
      await left();
      expect((await key()).controller.verdict).toBe('running');
    });

    it('is absent when nothing may remove the key and all has been quiet, and then warns before it advises', async () => {
      await left();
      expect(await key()).toMatchObject({
        controller: {
          verdict: 'absent',
          evidence: expect.arrayContaining([expect.stringContaining('it looks uninstalled')]),
        },
        next: {
          advice: expect.stringMatching(/^Unless the deletion is a mistake, install .* again/),
          commands: [],
        },
        lastResort: {
          advice: expect.stringContaining('left to you'),
          commands: [expect.stringContaining('remove')],
        },
      });
      expect(await why()).toMatch(
        /Deleted by mistake\?[^]*install the controller[^]*kube-finalizers remove /,
      );
    });

    it('offers no removal in the first 20 minutes of a deletion, and says when it will', async () => {
      await deletedAgo(await admin.delete(await left({ live: true })), 330);
      expect(await key()).toMatchObject({ next: { advice: expect.stringContaining('changed in 15m') } });
      expect(await why()).not.toContain('--key');
    });

    it('offers the removal of a key that a person wrote, whatever controller the kind has', async () => {
      controller = { key: `keep-${controller.product}`, manager: 'kubectl-edit' };
      const object = await left();
      await running('widget-operator');
      await grant(namespace, 'default', WRITE_WIDGETS);
      const text = await why();
      expect(firstStep(text)).toContain('was written by hand');
      await paste(/kube-finalizers remove .*/.exec(text)[0]);
      expect(await admin.get(object)).toBeUndefined();
    });

    it('does not try to repair a controller that has no Pod in a terminating namespace', async () => {
      await left();
      const deployment = await workload(namespace, controller.manager);
      await admin.setKeys(deployment, ['example.com/keep']);
      await admin.delete(namespaceNamed(namespace));
      expect(await key()).toMatchObject({
        next: { advice: expect.stringContaining('It cannot go back there') },
        lastResort: { commands: [expect.stringContaining('remove')] },
      });
    });

    it('is given to a user with rights in one namespace, who is otherwise told whom to ask', async () => {
      await left();
      const user = unique('user');
      const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
      await grant(namespace, { kind: 'User', name: user }, rules);
      const ask = () => run(['why', 'widget/w', '-n', namespace, '--as', user]);
      const elsewhere = await until(async () => {
        const result = await ask();
        return result.code === 0 && result;
      });
      expect(elsewhere.stdout).toMatch(/controller unknown[^]*Ask a cluster administrator/);
      expect(elsewhere.stdout).not.toContain('--key');
      await workload(namespace, controller.manager, { replicas: 0 });
      expect(await ask()).toMatchObject({
        stdout: expect.stringMatching(/controller down: .* scaled to 0[^]*kubectl scale/),
        stderr: expect.stringMatching(/^note: .*\n$/),
      });
    });

    it.each([
      [
        'kubectl added the key',
        () => heldBy({ ...controller, manager: 'kubectl-edit' }, { namespace, name: 'w' }),
      ],
      [
        'a workload only resembles the key',
        () => held().then(() => workload(namespace, `${controller.product}-webhook`, { replicas: 0 })),
      ],
      [
        'something has just reported on the object',
        async () => event(await left(), { reason: 'Busy', message: 'try later' }),
      ],
      [
        'its manager has written to the object since the deletion',
        async () => {
          const object = await left();
          await until(() => Date.now() > Date.parse(object.metadata.deletionTimestamp) + 1000);
          await admin.patch(
            object,
            { status: { phase: 'Emptying' } },
            `/status?fieldManager=${controller.manager}`,
          );
        },
      ],
      [
        'two installations differ',
        async () =>
          Promise.all([
            held(),
            running(),
            workload(await admin.namespace(), controller.manager, { replicas: 0 }),
          ]),
      ],
    ])('is unknown when %s', async (_, stage) => {
      await stage();
      const { controller: found, lastResort } = await key();
      expect({ verdict: found.verdict, lastResort }).toEqual({ verdict: 'unknown', lastResort: undefined });
    });

    it.each([
      'events',
      'clusterroles',
      'clusterrolebindings',
      'roles',
      'rolebindings',
      'deployments',
      'cronjobs',
      'pods',
      'leases',
      'widgets',
    ])('is unknown when %s, which could refute "absent", may not be listed', async (plural) => {
      await left();
      const { proxy, config } = await proxied();
      proxy.intercept = ({ path }) => (path.includes(`/${plural}?`) ? { status: 403 } : undefined);
      expect((await key({ config })).controller.verdict).toBe('unknown');
    });

    it('is unknown for a bulk removal when any of the objects has a fresh report', async () => {
      for (const name of 'abcdef') await left({}, { name });
      const preview = async () =>
        (await run(['remove', 'widgets', '--all', '-n', namespace, '--key', controller.key, '--dry-run']))
          .stdout;
      const last = await left();
      expect(await preview()).toMatch(/Controller: +absent/);
      await event(last, { reason: 'Busy', message: 'try later' });
      expect(await preview()).toMatch(/Controller: +unknown/);
    });

    it('is unknown without the rights to look, which is said once and fails nothing', async () => {
      await held();
      await heldBy(controller, { namespace });
      const options = { config: await userWho('get', 'list') };
      expect((await key(options)).controller.verdict).toBe('unknown');
      for (const args of [
        ['why', 'widget/w'],
        ['stuck', 'widgets'],
      ]) {
        expect(await run([...args, '-n', namespace], options)).toMatchObject({
          code: 0,
          stderr: expect.stringMatching(/^note: Some detail is missing.* deployment.apps, event, .*\n$/),
        });
        const { errors, unchecked } = await json([...args, '-n', namespace], options);
        expect(errors).toEqual([]);
        expect(unchecked).toContainEqual(expect.objectContaining({ kind: 'Event', code: 'FORBIDDEN' }));
      }
    });
  });

  describe('the reason', () => {
    const stuck = async () => (await run(['stuck', 'widgets', '-n', namespace])).stdout;

    it('comes from a status condition, and comes before any removal', async () => {
      const conditions = [
        { type: 'Ready', status: 'False', reason: 'Deleting' },
        { type: 'Healthy', status: 'True', reason: 'Fine', message: 'all is well' },
        {
          type: 'Synced',
          status: 'False',
          reason: 'ReconcileError',
          message: 'delete failed: not empty\x1b[2J token=hunter2',
        },
      ];
      await held({ status: { conditions } });
      const said = 'Synced=False (ReconcileError): delete failed: not empty [2J token=[redacted]';
      expect(await stuck()).toContain(said);
      const text = await why();
      expect(text).toContain(said);
      expect(text).not.toContain('all is well');
      expect(firstStep(text)).not.toContain('remove');
    });

    it('comes from an Event since the delete, about this very object', async () => {
      const object = await held();
      await event(object, { reason: 'DeleteFailed', message: 'snapshot in progress' });
      await event(object, { reason: 'Old', message: 'ignored', lastTimestamp: ago(1800) });
      await event(object, { reason: 'Synced', message: 'ignored', type: 'Normal' });
      await event(object, { reason: 'Retained', message: 'kept until March', type: 'Normal' });
      await event(
        { ...object, metadata: { ...object.metadata, uid: 'namesake' } },
        { reason: 'Other', message: 'ignored' },
      );
      expect(await stuck()).toContain('Event DeleteFailed: snapshot in progress');
      const text = await why();
      expect(text).toContain('Event DeleteFailed: snapshot in progress');
      expect(text).toContain('Event Retained: kept until March');
      expect(text).not.toContain('ignored');
      expect(firstStep(text)).not.toContain('remove');
    });

    it('has its age when it is an annotation, beside the verdict on its writer', async () => {
      const object = await held(
        { live: true },
        { annotations: { [`pending.${controller.key}`]: 'waiting: 3 left' } },
      );
      await aged(object, 3 * 86_400);
      await admin.delete(object);
      expect(await why()).toMatch(/said 3d ago\): waiting: 3 left\n.*controller absent: /);
      expect(await run(['stuck', 'widgets', '-n', namespace])).toMatchObject({
        stdout: expect.stringContaining('waiting: 3 left (3d ago)'),
        stderr: expect.stringContaining('its controller is absent'),
      });
    });
  });

  describe('a running controller that lacks an object', () => {
    async function lacking(message, { seconds = 7200, closed = true, since = undefined } = {}) {
      const conditions = [{ type: 'Ready', status: 'False', message, lastTransitionTime: ago(86_400) }];
      const object = await deletedAgo(await held({ status: { conditions } }), seconds);
      if (since) await event(object, { reason: 'DeleteFailed', message: since });
      const home = await admin.namespace();
      await podOf(await workload(home, controller.manager), READY);
      const metadata = { name: unique() };
      const subjects = [{ kind: 'ServiceAccount', namespace: home, name: 'default' }];
      const rules = [{ ...WRITE_WIDGETS[0], resourceNames: ['w'] }];
      await admin.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata, rules });
      const roleRef = { kind: 'ClusterRole', ...metadata };
      const binding = await admin.create({
        apiVersion: RBAC,
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef,
        subjects,
      });
      afterTest(() => admin.delete(binding));
      if (closed) await admin.delete(namespaceNamed(namespace));
      return key();
    }

    it('cannot succeed in a terminating namespace', async () => {
      expect(await lacking('could not find secret login')).toMatchObject({
        next: { advice: expect.stringContaining('cannot succeed') },
        notes: [{ message: `its cleanup needs Secret login in namespace ${namespace}` }],
        lastResort: { advice: expect.stringContaining('only if its log shows') },
      });
    });

    it.each([
      ['secrets "login" not found', { closed: false }, 'Create that again'],
      ['secrets "login" not found', { seconds: 60 }, 'cannot succeed'],
      ['secrets "login" not found', { since: 'connection refused' }, 'Deal with'],
      ['Secret ops/login not found', {}, 'Deal with'],
      ['storageclass "fast" not found', {}, 'Deal with'],
    ])('may yet finish, given %s and %j', async (message, options, advice) => {
      const { next, lastResort } = await lacking(message, options);
      expect({ advice: next.advice, lastResort }).toEqual({ advice: expect.stringContaining(advice) });
    });
  });

  describe('before deleting', () => {
    it('shows what a live namespace would wait for, and which keys have no running controller', async () => {
      const healthy = newController();
      await left({ live: true });
      await heldBy(healthy, { namespace, name: 'served' }, { live: true });
      await admin.create({ ...WIDGET, metadata: { namespace, name: 'free' } });
      await running(healthy.manager);
      const { proxy, config } = await proxied();
      const { stdout } = await run(['why', `ns/${namespace}`], { config });
      expect(stdout).toContain('It would wait for the keys on 2 of them.');
      expect(stdout.split('No running controller was found for:\n')[1]).toBe(
        `- ${controller.key}: controller absent (1 object)\n`,
      );
      expect(proxy.all.filter(({ method }) => method !== 'GET')).toEqual([]);
    });

    it('shows what a live CRD would wait for', async () => {
      const resource = { apiVersion: `${unique('g')}.example.com/v1`, kind: 'Crate' };
      const target = `crd/${(await admin.installCrd(resource)).metadata.name}`;
      expect((await run(['why', target])).stdout).toContain('None of them holds a key.');
      await left({ live: true, resource });
      expect((await run(['why', target])).stdout).not.toMatch(/no keys|None/);
      expect((await json(['why', target])).object).toMatchObject({
        finalizers: [],
        wouldWaitFor: [{ name: 'w', finalizers: [{ controller: { verdict: 'absent' } }] }],
      });
    });
  });

  it('makes as many look-ups for 60 objects as for 12, and suggests one removal for all', async () => {
    const counts = [];
    for (const length of [12, 48]) {
      await inParallel(Array.from({ length }), 8, () => abandoned(controller, { namespace }));
      const { proxy, config } = await proxied();
      await run(['stuck', '-n', namespace], { config });
      await run(['why', `ns/${namespace}`], { config });
      counts.push(proxy.requests.filter(({ path }) => !isOtherTestsKind(path)).length);
    }
    expect(counts[1]).toBe(counts[0]);
    await admin.delete(namespaceNamed(namespace));
    const { stdout } = await run(['why', `ns/${namespace}`]);
    expect(stdout).toContain('and 55 more of kind Widget');
    expect(stdout.match(/controller absent/g)).toHaveLength(1);
    expect(stdout.match(/kube-finalizers remove .*/g)).toEqual([
      `kube-finalizers remove widget.test.example.com --all -n ${namespace} --key ${controller.key}`,
    ]);
  });

  it('makes as many look-ups for 600 keys as for 60', async () => {
    const { metadata } = await left({ resource: CONFIG_MAP });
    await admin.delete(namespaceNamed(namespace));
    const counts = [];
    for (const length of [60, 600]) {
      const { proxy, config } = await proxied();
      proxy.intercept = syntheticConfigMaps(length, (at) => ({
        ...metadata,
        name: `c-${at}`,
        uid: `uid-${at}`,
        finalizers: [`k${at}.${controller.key}`],
      }));
      expect((await run(['why', `ns/${namespace}`], { config })).stdout).toContain('controller absent');
      counts.push(
        proxy.requests.filter(({ path }) => !isOtherTestsKind(path) && !path.includes('continue=')).length,
      );
    }
    expect(counts[1]).toBe(counts[0]);
  });
});
