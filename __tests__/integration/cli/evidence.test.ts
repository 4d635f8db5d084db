// Clusters as they really look: shared accounts, wildcard roles, scaffolds' names, and what uninstalls leave behind.
import { unique } from '../../support/admin';
import { admin, afterTest, describeReal } from '../../support/real';
import { CONFIG_MAP, json, proxied, run } from './command';
import {
  abandoned,
  aged,
  ago,
  deletedAgo,
  event,
  grant,
  lease,
  pod,
  podOf,
  RBAC,
  READY,
  workload,
  writtenAt,
} from './staging';

const CRASHING = {
  containerStatuses: [
    {
      name: 'main',
      image: 'none',
      imageID: '',
      ready: false,
      restartCount: 9,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
    },
  ],
};

describeReal("the evidence on a key's controller", () => {
  // Only these tests name this group, so no other test's rights or workloads can count.
  // Tests that count look-ups know another test's kind by its `example.`.
  const GROUP = `${unique('fleet')}.example.quillon.io`;
  const SHIP = { apiVersion: `${GROUP}/v1`, kind: 'Ship' };
  const rule = (...resources) => [
    { apiGroups: [GROUP], resources, verbs: ['get', 'list', 'watch', 'patch'] },
  ];
  const [ON_SHIPS, AS_CONTROLLER, ON_GROUP] = [
    rule('ships'),
    rule('ships', 'ships/status', 'ships/finalizers'),
    rule('*'),
  ];
  let namespace, key, made;
  beforeAll(() => admin.installCrd(SHIP));
  beforeEach(async () => {
    namespace = await admin.namespace();
    key = `${GROUP}/${unique('k')}`;
    made = [];
    afterTest(() => Promise.all(made.map((object) => admin.delete(object, { gracePeriodSeconds: 0 }))));
  });
  const kept = async (creating) => made[made.push(await creating) - 1];

  /** A terminating Ship, last written two hours ago. `applied` puts the key in a manifest. */
  async function ship({ addedBy = 'manager', statusBy = addedBy, applied = false, name = 's' } = {}) {
    const path = await admin.pathOf({ ...SHIP, metadata: { namespace } });
    const metadata = { namespace, name, finalizers: applied ? [key] : undefined };
    const creator = applied ? addedBy : 'kubectl-create';
    const { body } = await admin.request('POST', `${path}?fieldManager=${creator}`, {
      ...SHIP,
      metadata,
      spec: { size: 1 },
    });
    if (!applied) await admin.patch(body, { metadata: { finalizers: [key] } }, `?fieldManager=${addedBy}`);
    if (statusBy) await admin.patch(body, { status: { phase: 'Up' } }, `/status?fieldManager=${statusBy}`);
    await aged(body);
    return deletedAgo(await admin.delete(body));
  }
  /** A Deployment with one Pod, as a ServiceAccount of its own name that has these rights. */
  async function deploy(name, rights, { status = READY, ...options } = {}) {
    const deployment = await kept(workload(namespace, name, { account: name, ...options }));
    if (options.replicas !== 0) await kept(podOf(deployment, status));
    if (rights) await grant(namespace, options.account ?? name, rights);
    return deployment;
  }
  const leads = (name, holder, secondsAgo = 0) => kept(lease(namespace, name, holder, secondsAgo));
  const leftLease = () => leads('9f3c.quillon.io', 'quillon-dns-operator-55c-old_1', 90 * 86_400);
  const renew = (held, by) =>
    admin.patch(
      held,
      { spec: { renewTime: new Date().toISOString().replace('Z', '001Z') } },
      `?fieldManager=${by}`,
    );
  const report = (object, by, status = { phase: 'Going' }) =>
    admin.patch(object, { status }, `/status?fieldManager=${by}`);
  const ask = async (options?) =>
    (await json(['why', `ship.${GROUP}/s`, '-n', namespace], options)).object.finalizers[0];

  it.each([
    [
      'its manager only extends its name, and its siblings have the same rights',
      'running',
      'kustomize-controller',
      async () => {
        await ship({ addedBy: 'gotk-kustomize-controller' });
        await deploy('kustomize-controller', ON_GROUP);
        await deploy('source-controller', ON_GROUP, { replicas: 0 });
      },
    ],
    [
      'a server added the key, and the writer of the status is at 0',
      'down',
      'harbour-application-controller',
      async () => {
        key = 'resources-finalizer.harbour.quillon.io';
        await ship({ addedBy: 'harbour-server', statusBy: 'harbour-application-controller', applied: true });
        await deploy('harbour-server', ON_SHIPS);
        await deploy('harbour-application-controller', 'cluster-admin', { replicas: 0, kind: 'StatefulSet' });
      },
    ],
    [
      'its manager is "manager", and a dashboard and a backup tool may write too',
      'down',
      'qn-controller-manager',
      async () => {
        await ship();
        await deploy('qn-controller-manager', AS_CONTROLLER, { status: CRASHING });
        await deploy('quillon-dashboard', ON_SHIPS);
        await deploy('backup-operator', 'cluster-admin');
      },
    ],
    [
      'a GitOps tool applied the key',
      'down',
      'quillon-operator',
      async () => {
        await ship({ addedBy: 'sync-controller', statusBy: 'manager', applied: true });
        await deploy('sync-controller', 'cluster-admin');
        await deploy('quillon-operator', ON_SHIPS, { replicas: 0 });
      },
    ],
    [
      'its webhook shares its account',
      'down',
      'quillon-operator',
      async () => {
        await ship({ addedBy: 'quillon-operator' });
        await deploy('quillon-operator', AS_CONTROLLER, { replicas: 0 });
        await deploy('quillon-operator-webhook', undefined, { account: 'quillon-operator' });
      },
    ],
    [
      'it has no right but cluster-admin',
      'running',
      'quillon',
      async () => {
        await ship({ addedBy: 'quillon-server' });
        await deploy('quillon', 'cluster-admin');
        await deploy('backup-operator', 'cluster-admin', { replicas: 0 });
      },
    ],
    [
      'its right comes from a group',
      'running',
      'quillon-operator',
      async () => {
        await ship();
        await deploy('quillon-operator');
        await grant(namespace, { kind: 'Group', name: `system:serviceaccounts:${namespace}` }, ON_SHIPS);
      },
    ],
    [
      'only its Events name it',
      'running',
      'helmsman',
      async () => {
        await event(await ship(), { type: 'Normal', reason: 'Docking', source: { component: 'helmsman' } });
        await deploy('helmsman', ON_SHIPS);
      },
    ],
    [
      'a policy engine sends Events about the object, and a team may edit it',
      'down',
      'qn-controller-manager',
      async () => {
        await event(await ship(), { reason: 'PolicyViolation', source: { component: 'warden-scan' } });
        await deploy('warden', 'cluster-admin');
        await deploy('qn-controller-manager', AS_CONTROLLER, { replicas: 0 });
        await grant(namespace, { kind: 'Group', name: 'sailors' }, ON_SHIPS);
      },
    ],
    [
      'a standby crash-loops beside the leader',
      'running',
      'quillon-operator',
      async () => {
        await ship();
        await kept(podOf(await deploy('quillon-operator', AS_CONTROLLER, { replicas: 2 }), CRASHING, 'b'));
        await leads('1a2b.quillon.io', 'quillon-operator-7d9f-x2k_5f0e');
      },
    ],
    [
      'an earlier version left a Lease behind',
      'running',
      'quillon-operator',
      async () => {
        await ship();
        await deploy('quillon-operator', AS_CONTROLLER);
        await leads('quillon-operator-lock', 'quillon-operator-55c-old_1', 90 * 86_400);
      },
    ],
    [
      'its own Pod has stopped renewing the Lease',
      'down',
      'quillon-operator',
      async () => {
        await ship();
        await deploy('quillon-operator', AS_CONTROLLER);
        await leads('1a2b.quillon.io', 'quillon-operator-7d9f-x2k_5f0e', 7200);
      },
    ],
    [
      'it added a key that is named like another operator',
      'running',
      'quillon-operator',
      async () => {
        key = `${GROUP}/cargo-operator`;
        await ship({ addedBy: 'quillon-operator' });
        await deploy('quillon-operator', AS_CONTROLLER);
      },
    ],
    [
      'it is a bare Pod',
      'running',
      'quillon-operator',
      async () => {
        await ship();
        await kept(
          pod({ namespace, name: 'quillon-operator' }, { status: READY, spec: { serviceAccountName: 'op' } }),
        );
        await grant(namespace, 'op', AS_CONTROLLER);
      },
    ],
  ])('finds the controller when %s', async (_, verdict, name, stage) => {
    await stage();
    const { controller, lastResort } = await ask();
    expect({ verdict: controller.verdict, named: controller.evidence[0].split(' ')[1], lastResort }).toEqual({
      verdict,
      named: `${namespace}/${name}`,
      lastResort: undefined,
    });
    expect(JSON.stringify(controller)).not.toContain('_5f0e');
  });

  describe.each([
    ['a Lease', leftLease],
    ['an account', () => grant(namespace, 'quillon-dns-operator', AS_CONTROLLER)],
    ['a part of the status', async (object) => aged(await report(object, 'billing-export', { cost: '1' }))],
  ])('when another program has left %s behind', (_, leave) => {
    it.each([
      ['helmsman', 'helmsman', 'cluster-admin'],
      ['prod-helmsman', 'helmsman', 'cluster-admin'],
      ['prod-quillon-operator', 'manager', 'cluster-admin'],
      ['prod-quillon-operator', 'ship-reconciler-controller', 'cluster-admin'],
      ['qn-controller-manager', 'manager', ON_GROUP],
      ['quillon', 'manager', ON_SHIPS],
    ])('keeps the key for %s, which added it as %s', async (name, addedBy, rights) => {
      await leave(await ship({ addedBy }));
      await deploy(name, rights, { image: 'registry.test/platform' });
      const { next, lastResort } = await ask();
      expect(lastResort).toBeUndefined();
      expect(next.commands[0]).toContain(`logs deployment.apps/${name} `);
    });
  });

  it.each([
    ["has a role for only the project's other kinds", 'quillon-controller-manager', rule('docks')],
    ["has no role, and a release's name before its own", 'my-release-quillon-operator', undefined],
  ])('gives the right back to an operator that %s', async (_, name, rights) => {
    await ship();
    await deploy(name, rights);
    await leads('1a2b.quillon.io', `${name}-7d9f-x2k_5f0e`);
    const { next, lastResort } = await ask();
    expect(lastResort).toBeUndefined();
    expect(next.commands.join()).toContain(`--serviceaccount=${namespace}:${name}`);
  });

  it.each([
    [
      'the User who may write everything is named like the program that added the key',
      'User helmsman may write it from outside',
      async () => {
        await ship({ addedBy: 'helmsman-operator' });
        await grant(namespace, { kind: 'User', name: 'helmsman' }, 'cluster-admin');
      },
    ],
    [
      'something out of sight holds a Lease that is named like the program that added the key',
      'helmsman-leader is held',
      async () => {
        await ship({ addedBy: 'helmsman-controller' });
        await renew(await leads('helmsman-leader', 'ip-10-0-0-1_5f0e', 5), 'manager');
      },
    ],
    [
      "a program of another name holds a Lease in the project's domain",
      '1a2b.quillon.io is held',
      async () => {
        await ship({ addedBy: 'ship-controller' });
        await renew(await leads('1a2b.quillon.io', 'ip-10-0-0-1_5f0e', 5), 'helmsman');
      },
    ],
    [
      "a manifest has a key of the kind's project, and a program has just written the status",
      'manager wrote',
      async () => {
        key = 'drain.quillon.io/finalizer';
        await report(await ship({ addedBy: 'kubectl', statusBy: 'manager', applied: true }), 'manager');
      },
    ],
    [
      'the program that added the key has just written, although only its webhook is in sight',
      'quillon-operator wrote',
      async () => {
        await report(await ship({ addedBy: 'quillon-operator' }), 'quillon-operator');
        await deploy('quillon-operator-webhook', AS_CONTROLLER);
      },
    ],
    [
      "a controller with wide rights has a second role, for the project's other kinds",
      'sync-controller',
      async () => {
        await ship();
        const others = { apiGroups: ['a.example.org', 'b.example.net'], resources: ['*'], verbs: ['*'] };
        await deploy('sync-controller', [...ON_SHIPS, others]);
        await grant(namespace, 'sync-controller', rule('docks'));
      },
    ],
    [
      'a controller outside the cluster has just sent a Normal Event',
      'laptop sent an Event',
      async () => event(await ship(), { type: 'Normal', reason: 'Docking', source: { component: 'laptop' } }),
    ],
    [
      'a controller has just written another object',
      'to another object',
      async () => {
        await ship();
        await report(await ship({ name: 'other' }), 'manager');
      },
    ],
    [
      'a User has the right',
      'User cloud:fleet',
      async () => {
        await ship();
        await grant(namespace, { kind: 'User', name: 'cloud:fleet' }, ON_SHIPS);
      },
    ],
    [
      'a system user that is no default has the right',
      'User system:controller:fleet',
      async () => {
        await ship();
        await grant(namespace, { kind: 'User', name: 'system:controller:fleet' }, ON_SHIPS);
      },
    ],
    [
      "a managed control plane's account has the right",
      'ServiceAccount kube-system/fleet',
      async () => {
        await ship();
        await grant(namespace, { kind: 'ServiceAccount', namespace: 'kube-system', name: 'fleet' }, ON_SHIPS);
      },
    ],
    [
      "something out of sight holds the project's Lease",
      '1a2b.quillon.io is held',
      async () => {
        await ship();
        await leads('1a2b.quillon.io', 'ip-10-0-0-1_5f0e');
      },
    ],
    [
      'it is at 0, and something out of sight holds its Lease',
      'is held by another program',
      async () => {
        await ship({ addedBy: 'quillon-operator' });
        await deploy('quillon-operator', AS_CONTROLLER, { replicas: 0 });
        await leads('quillon-operator-lock', 'laptop_5f0e');
      },
    ],
    [
      "the key is an add-on's, and only the kind's own controller is left",
      'quillon-controller',
      async () => {
        key = `archive.${GROUP}`;
        await ship({ addedBy: 'controller' });
        await deploy('quillon-controller', AS_CONTROLLER);
      },
    ],
    [
      "only another project's controller, which also writes this kind, is left",
      'queue-controller-manager',
      async () => {
        await ship();
        const others = {
          apiGroups: ['queue.example.org', 'jobs.example.net'],
          resources: ['*'],
          verbs: ['*'],
        };
        await deploy('queue-controller-manager', [...AS_CONTROLLER, others]);
      },
    ],
    [
      'an operator of that name runs, but has lost its Role',
      'quillon-operator may neither patch nor update',
      async () => {
        await ship();
        await deploy('quillon-operator');
      },
    ],
    [
      'the part of the product that the key is named after crash-loops',
      'CrashLoopBackOff',
      async () => {
        key = `${GROUP}/hull-defender`;
        await ship({ addedBy: 'quillon-operator' });
        await deploy('quillon-operator', AS_CONTROLLER);
        await deploy('quillon-hulldefender', ON_SHIPS, { status: CRASHING });
      },
    ],
    [
      'nothing signed, and a less likely controller of the project is down',
      'is scaled to 0',
      async () => {
        await ship();
        await deploy('quillon-operator', AS_CONTROLLER);
        await deploy('quillon-dock-controller', ON_SHIPS, { replicas: 0 });
      },
    ],
    [
      "an agent outside has the right through a Group, beside the project's own controller",
      'Group edge-1',
      async () => {
        await ship({ addedBy: 'agent' });
        await deploy('quillon-hub-controller', AS_CONTROLLER);
        await grant(namespace, { kind: 'Group', name: 'edge-1' }, ON_SHIPS);
      },
    ],
    [
      'it may write everything, and has only the name of the product',
      'quillon has 1 of 1',
      async () => {
        await ship();
        await deploy('quillon', 'cluster-admin');
      },
    ],
    [
      'the last of five candidates crash-loops',
      /^candidate: \S+ \S+e-controller .*crash-looping/,
      async () => {
        await ship();
        for (const letter of 'abcd') await deploy(`quillon-${letter}-controller`, ON_SHIPS);
        await deploy('quillon-e-controller', ON_SHIPS, { status: CRASHING });
      },
    ],
    [
      'a CronJob has the right',
      'runs on a schedule',
      async () => {
        await ship();
        const spec = {
          serviceAccountName: 'reaper',
          restartPolicy: 'Never',
          containers: [{ name: 'main', image: 'none' }],
        };
        const jobTemplate = { spec: { template: { spec } } };
        await kept(
          admin.create({
            apiVersion: 'batch/v1',
            kind: 'CronJob',
            metadata: { namespace, name: 'reaper' },
            spec: { schedule: '@daily', jobTemplate },
          }),
        );
        await grant(namespace, 'reaper', ON_SHIPS);
      },
    ],
  ])('stays unknown, and offers no removal, when %s', async (_, shown, stage) => {
    await stage();
    const { controller, next, lastResort } = await ask();
    expect({ verdict: controller.verdict, evidence: controller.evidence.join('; '), lastResort }).toEqual({
      verdict: 'unknown',
      evidence: expect.stringMatching(shown),
      lastResort: undefined,
    });
    expect(next.commands.join()).not.toContain('remove');
  });

  it.each([
    [
      'only the GitOps tool that applied the key is left',
      'nothing that runs is tied',
      async () => {
        await ship({ addedBy: 'sync-controller', statusBy: 'manager', applied: true });
        await deploy('sync-controller', 'cluster-admin');
      },
    ],
    [
      'only the server that added the key is left',
      'harbour-server',
      async () => {
        key = 'resources-finalizer.harbour.quillon.io';
        await ship({ addedBy: 'harbour-server', statusBy: 'harbour-application-controller' });
        await deploy('harbour-server', ON_SHIPS);
      },
    ],
    [
      'only its account and its siblings are left',
      'nothing runs as ServiceAccount',
      async () => {
        await ship({ addedBy: 'helm-controller' });
        await grant(namespace, 'helm-controller', ON_GROUP);
        await deploy('source-controller', ON_GROUP);
      },
    ],
    [
      'only its webhook is left',
      'quillon-operator-webhook',
      async () => {
        await ship({ addedBy: 'quillon-operator' });
        await deploy('quillon-operator-webhook', AS_CONTROLLER, { account: 'quillon-operator' });
      },
    ],
    [
      'the key names an operator, and only the one that installs it is left',
      'quillon-cluster-operator',
      async () => {
        key = `${GROUP}/cargo-operator`;
        await ship({ addedBy: 'fabric8-kubernetes-client' });
        await deploy('quillon-cluster-operator', AS_CONTROLLER);
      },
    ],
    [
      "the key is an add-on's, and the kind's own controller goes on writing",
      'no workload is named like archiver',
      async () => {
        key = 'archiver.io/copy';
        const object = await ship({ addedBy: 'archiver', statusBy: 'manager' });
        await deploy('quillon-controller', AS_CONTROLLER);
        await report(object, 'manager');
      },
    ],
    [
      "another of the vendor's programs holds a Lease",
      'nothing that runs is tied',
      async () => {
        await ship();
        await renew(await leads('disks-quillon-io', '1700000000-8081'), 'csi-provisioner');
      },
    ],
    [
      'only the core of a product is left, whose provider signed',
      'no workload is named like quillon-fleet-provider',
      async () => {
        await ship({ addedBy: 'quillon-fleet-provider' });
        await deploy('quillon', ON_GROUP);
      },
    ],
    [
      'its Lease has expired, and only an agent that shares its account is left',
      'has expired',
      async () => {
        await ship();
        await leads('1a2b.quillon.io', 'quillon-operator-7d9f-x2k_5f0e', 7200);
        await deploy('quillon-proxy', AS_CONTROLLER);
      },
    ],
    [
      "an operator with no right has the kind's name in its image",
      'nothing that runs is tied',
      async () => {
        await ship();
        await deploy('ferry-ship-operator', undefined, { image: 'ferry/ship-operator' });
      },
    ],
    [
      "a GitOps tool is named after the kind, and people share the key's name",
      'Group quillon-admins may write it',
      async () => {
        await ship();
        await deploy('harbour-ship-controller', 'cluster-admin');
        await grant(namespace, { kind: 'Group', name: 'quillon-admins' }, 'cluster-admin');
      },
    ],
  ])('takes it for uninstalled, and offers the removal, when %s', async (_, shown, stage) => {
    await stage();
    const { controller, lastResort } = await ask();
    expect({ evidence: controller.evidence.join('; '), commands: lastResort?.commands }).toEqual({
      evidence: expect.stringMatching(new RegExp(`^it looks uninstalled.*${shown}`)),
      commands: [expect.stringContaining('remove')],
    });
  });

  describe("of a key in a team's own domain, whose field manager names no program", () => {
    const DEFAULT = 'kube-finalizers';
    const ON_MAPS = [{ ...ON_SHIPS[0], apiGroups: [''], resources: ['configmaps'] }];
    beforeEach(() => {
      key = `storage.payments.io/${unique('k')}`;
    });
    const held = (resource, { manager = DEFAULT, waiting = false } = {}) => {
      const annotations = waiting ? { [`pending.${key}`]: 'waiting: backup in progress' } : undefined;
      return abandoned({ key, manager }, { namespace, name: 's', annotations }, { resource });
    };
    const askOf = async ({ kind }) =>
      kind === 'Ship' ? ask() : (await json(['why', 'configmap/s', '-n', namespace])).object.finalizers[0];
    const leftover = () => grant(namespace, 'payments-operator', [...ON_SHIPS, ...ON_MAPS]);
    async function expectKept(resource, name) {
      const { controller, next, lastResort } = await askOf(resource);
      expect({ verdict: controller.verdict, lastResort }).toEqual({
        verdict: 'unknown',
        lastResort: undefined,
      });
      expect(next.commands).toEqual([expect.stringContaining(`logs deployment.apps/${name} `)]);
    }

    it.each([
      ['infra-controller', SHIP, { waiting: true }],
      ['infra-controller', SHIP, {}],
      ['infra', SHIP, { manager: 'manager' }],
      ['ship-operator', SHIP, { waiting: true }],
      ['reflector', CONFIG_MAP, { waiting: true }],
    ])('keeps the key while %s has a role for %j: %j', async (name, resource, options) => {
      await held(resource, options);
      await deploy(name, [...ON_SHIPS, ...ON_MAPS]);
      await expectKept(resource, name);
    });

    it("keeps a key that has a reason, although an earlier installation's account is left", async () => {
      await held(SHIP, { waiting: true });
      await deploy('infra', ON_SHIPS);
      await leftover();
      await expectKept(SHIP, 'infra');
    });

    it('keeps a key that has a reason, although an unknown program wrote the status', async () => {
      key = `${GROUP}/copy`;
      await aged(await report(await held(SHIP, { waiting: true }), 'billing-export'), 3600);
      await deploy('infra', ON_SHIPS);
      await expectKept(SHIP, 'infra');
    });

    it("keeps the key for a workload with a role for the kind, and the key's last word in its name", async () => {
      key = 'payments.io/replicator';
      await held(CONFIG_MAP);
      await deploy('config-replicator', ON_MAPS);
      await expectKept(CONFIG_MAP, 'config-replicator');
    });

    it('finds the controller when the same field manager writes the status', async () => {
      await ship({ addedBy: DEFAULT });
      await deploy('ship-operator', ON_SHIPS);
      expect((await ask()).controller.verdict).toBe('running');
    });

    it('ties a workload with wildcard rights by the field manager of its Lease', async () => {
      await held(SHIP);
      await deploy('platform', 'cluster-admin');
      await renew(await leads('lock', 'platform-7d9f-x2k_5f0e', 5), DEFAULT);
      await expectKept(SHIP, 'platform');
    });

    it("ties a workload with wildcard rights by the same field manager's other key", async () => {
      const object = await abandoned(
        { key, manager: DEFAULT },
        { namespace, name: 's' },
        { resource: SHIP, live: true },
      );
      const finalizers = [key, 'platform.io/dns'];
      await admin.patch(object, { metadata: { finalizers } }, `?fieldManager=${DEFAULT}`);
      await deletedAgo(await admin.delete(await aged(object)));
      await deploy('platform', 'cluster-admin');
      await expectKept(SHIP, 'platform');
    });

    it.each([
      ['the kind is built in', CONFIG_MAP, () => undefined],
      ['an uninstall left traces', SHIP, leftover],
    ])('names a workload with a role for the kind in the condition, when %s', async (_, resource, stage) => {
      await held(resource);
      await deploy('reflector', [...ON_SHIPS, ...ON_MAPS]);
      await stage();
      const { controller, lastResort } = await askOf(resource);
      expect(controller.verdict).toBe('unknown');
      expect(lastResort.advice).toContain(`it is not run by Deployment ${namespace}/reflector`);
    });

    it.each([
      [false, 'absent'],
      [true, 'unknown'],
    ])('beside only wildcard rights, and with a reason: %s, is %s', async (waiting, verdict) => {
      await held(SHIP, { waiting });
      await deploy('platform', 'cluster-admin');
      const { controller, lastResort } = await ask();
      expect(controller.verdict).toBe(verdict);
      expect(lastResort.advice).toMatch(/only if .* under another name, inside the cluster or outside/);
    });
  });

  describe('that nothing in the cluster is named after, and that has seen the deletion', () => {
    async function stage({ job } = {}) {
      const object = await abandoned(
        { key, manager: 'distro' },
        { namespace, name: 's' },
        { resource: SHIP },
      );
      await aged(object, 3600);
      if (!job) return;
      const { apiVersion, kind, metadata } = object;
      const ownerReferences = [{ apiVersion, kind, name: 's', uid: metadata.uid }];
      const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'none' }] } };
      return admin.create({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { namespace, name: 'uninstall', ownerReferences },
        spec: { template, managedBy: 'example.com/nobody' },
      });
    }

    it('is not absent', async () => {
      await stage();
      const { controller, lastResort } = await ask();
      expect(controller.verdict).toBe('unknown');
      expect(lastResort.advice).toContain('inside the cluster or outside');
    });

    it.each([
      ['its status', (object) => report(object, 'distro')],
      [
        'its metadata',
        (object) => admin.patch(object, { metadata: { labels: { x: 'x' } } }, '?fieldManager=distro'),
      ],
    ])('is not absent if it wrote %s in the very second of the deletion', async (_, write) => {
      const object = await ship({ addedBy: 'distro', statusBy: '' });
      expect((await ask()).controller.verdict).toBe('absent');
      const { metadata } = await write(object);
      await writtenAt(object, metadata.deletionTimestamp);
      expect((await ask()).controller.verdict).toBe('unknown');
    });

    it('keeps its key until the Job that it started for the cleanup has ended', async () => {
      const job = await stage({ job: true });
      const { notes, lastResort } = await ask();
      expect(notes).toMatchObject([{ message: expect.stringContaining(`Job ${namespace}/uninstall`) }]);
      expect(lastResort).toBeUndefined();

      const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
      await admin.patch(job, { status: { startTime: ago(60), conditions } }, '/status');
      expect(await ask()).toMatchObject({ notes: [], lastResort: expect.anything() });
    });
  });

  it("keeps the key for a workload with wildcard rights that has the kind's name", async () => {
    key = 'ship-finalizer';
    await abandoned({ key, manager: 'manager' }, { namespace, name: 's' }, { resource: SHIP });
    await deploy('ship-profiles-deployment', 'cluster-admin', { image: 'quillon/profiles' });
    const { controller, lastResort } = await ask();
    expect(controller.evidence.join()).toContain('ship-profiles-deployment');
    expect(lastResort).toBeUndefined();
  });

  it('is absent although its RBAC, its Lease, what it ran and the record of a removal are still there', async () => {
    const object = await ship({ addedBy: 'quillon' });
    await grant(namespace, 'quillon-operator', AS_CONTROLLER);
    await leads('1a2b.quillon.io', 'quillon-operator-7d9f-x2k_5f0e', 7200);
    await deploy('quillon-cache', undefined, { image: 'quay.io/quillon/cache:1' });
    await deploy('viewer', [{ ...ON_SHIPS[0], verbs: ['get', 'list', 'watch'] }, ...rule('ships/status')]);
    await deploy('other-ship', [{ ...ON_SHIPS[0], resourceNames: ['other'] }]);
    await event(object, {
      reason: 'FinalizerRemoved',
      message: `${key}2`,
      source: { component: 'kube-finalizers' },
    });
    expect((await ask()).controller.verdict).toBe('absent');
  });

  it('shows each candidate with its state and its log, and counts rights from a ClusterRoleBinding', async () => {
    await ship();
    const names = ['quillon-east-operator', 'quillon-west-operator'];
    await deploy(names[0]);
    await deploy(names[1], undefined, { replicas: 0 });
    const metadata = { name: unique() };
    await kept(admin.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata, rules: AS_CONTROLLER }));
    const subjects = names.map((name) => ({ kind: 'ServiceAccount', namespace, name }));
    await kept(
      admin.create({
        apiVersion: RBAC,
        kind: 'ClusterRoleBinding',
        metadata,
        subjects,
        roleRef: { kind: 'ClusterRole', ...metadata },
      }),
    );
    const { stdout } = await run(['why', `ship.${GROUP}/s`, '-n', namespace]);
    expect(stdout).toMatch(
      /controller unknown.*\n.*west-operator is scaled to 0\n.*east-operator has 1 of 1 Pod ready\n/,
    );
    expect(stdout).not.toContain('kubectl scale');
    for (const name of names)
      expect(stdout).toContain(`kubectl logs deployment.apps/${name} -n ${namespace}\n`);
  });

  it.each(['rolebindings', 'leases', 'events', 'pods', 'statefulsets'])(
    'is not "running" when %s may not be listed',
    async (plural) => {
      await ship({ addedBy: 'quillon-operator' });
      await deploy('quillon-operator', AS_CONTROLLER);
      const { proxy, config } = await proxied();
      proxy.intercept = ({ path }) => (path.includes(`/${plural}?`) ? { status: 403 } : undefined);
      expect(await ask({ config })).toMatchObject({
        controller: { verdict: 'unknown' },
        next: { commands: [expect.stringContaining('logs deployment.apps/quillon-operator')] },
      });
    },
  );
});
