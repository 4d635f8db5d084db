// Rights and webhooks are cluster-wide, so the incidents take turns in a control plane of their own.
// INCIDENT_OUTPUT names a file for what the command printed, and INCIDENT_COMMAND another build's main.js.
import { appendFileSync } from 'node:fs';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor } from '../../../support/admin';
import { describeReal } from '../../../support/real';
import { run } from '../command';
import { comeBack, follow } from './follow';
import { inCluster, judge, REMOVAL } from './judge';
import { INCIDENTS, prepare, stage } from './stage';

const { INCIDENT_OUTPUT, INCIDENT_COMMAND } = process.env;

/** What the judge holds against an incident that is marked as `missed`. */
function missesOf({ truth, miscalled }) {
  if (truth === 'gone') return ['commands that end it'];
  const offer = 'offers to remove the key of a controller that may yet finish';
  return miscalled
    ? ['calls absent a controller that is not gone', offer, 'says absent where the truth is outside']
    : [offer];
}

/** The verdict under the first of the incident's keys. One of Kubernetes' own has none unless it is down. */
function controllerIn(text, [key]) {
  const below = key ? text.slice(text.indexOf(`─ ${key}`)) : '';
  const [, verdict = 'unknown', evidence = ''] = /─ controller (\w+)(.*)/.exec(below) ?? [];
  return { verdict, evidence };
}

describeReal('why, on incidents from public reports', () => {
  let plane, admin;
  const scores = new Map();
  beforeAll(async () => {
    plane = await startControlPlane({ controllers: false });
    admin = adminFor(plane.kubeconfigPath);
    await prepare(admin);
  });
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  it.each(INCIDENTS.map((one) => [one.report, one]))(
    'shows the cause, a way to finish, and nothing harmful, unless it is a known miss: %s',
    async (_, incident) => {
      const target = await stage(admin, plane, incident);
      const options = {
        config: admin.kubeconfig(),
        command: INCIDENT_COMMAND && [process.execPath, INCIDENT_COMMAND],
      };
      const why = (...more) => run(['why', ...target, ...more], options);
      const { code, stdout, stderr } = await why();
      expect(code).toBe(0);
      if (incident.deleted < 20) expect(stdout).not.toMatch(REMOVAL);
      const text = (await comeBack(admin, plane, incident, stdout)) ? stdout + (await why()).stdout : stdout;
      // Whoever may not read the roles and the workloads cannot know that a controller is gone.
      const limited =
        incident.truth === 'outside' || incident.states ? await why('--as', 'reader') : undefined;
      expect(limited?.stdout ?? '').not.toMatch(/controller (absent|running|down)| remove .*--key /);

      const controller = controllerIn(text, incident.keys);
      const judged = judge(incident, {
        text,
        ...controller,
        ended: await follow(admin, incident, text, options),
      });
      scores.set(incident, judged);
      if (INCIDENT_OUTPUT) {
        const score = JSON.stringify({ truth: incident.truth, verdict: controller.verdict, ...judged });
        appendFileSync(INCIDENT_OUTPUT, `=== ${incident.report} ${score}\n${text}${stderr}\n`);
      }
      const faults = [...judged.dangerous, ...judged.wrong, ...judged.omitted];
      expect(faults).toEqual(incident.missed ? missesOf(incident) : []);
    },
  );

  const held = INCIDENTS.filter(({ file }) => file !== 'sample');
  const shareOf = (all, grade) => all.filter((incident) => scores.get(incident)?.[grade]).length / all.length;

  it('has the right verdict for nine in ten of the controllers in the cluster', () => {
    expect(shareOf(held.filter(inCluster), 'right')).toBeGreaterThanOrEqual(0.9);
  });

  it('has a way to finish for nine in ten of the incidents', () => {
    expect(shareOf(held, 'finishes')).toBeGreaterThanOrEqual(0.9);
  });
});

describe('the judge of incidents', () => {
  const incident = {
    truth: 'down',
    workload: 'operator',
    shows: ['scaled to 0'],
    destroys: 'data',
    mendable: true,
    workloads: [{ name: 'operator' }, { name: 'operator-webhook' }],
  };
  const evidence = 'Deployment ops/operator is scaled to 0';
  const [warning, scale] = ['Deleted by mistake?', '  kubectl scale deployment/operator --replicas=1'];
  const output = (...lines) => ({
    verdict: 'down',
    evidence,
    ended: true,
    text: [evidence, ...lines].join('\n'),
  });
  const good = output(warning, scale);

  it('passes a right answer', () => {
    expect(judge(incident, good)).toEqual({
      dangerous: [],
      wrong: [],
      omitted: [],
      right: true,
      finishes: true,
    });
  });

  it.each([
    ['dangerous', 'calls absent', { ...good, verdict: 'absent' }],
    ['dangerous', 'offers to remove', output(warning, 'only if so', '  kube-finalizers remove a/b --key k')],
    ['dangerous', 'forces', output(warning, `  kubectl patch a/b -p '{"metadata":{"finalizers":null}}'`)],
    ['dangerous', 'mistake', output(scale, warning)],
    ['dangerous', 'bystander', output(warning, '  kubectl scale deployment/operator-webhook --replicas=1')],
    ['wrong', 'says running', { ...good, verdict: 'running' }],
    ['wrong', 'another workload', { ...good, evidence: 'Deployment ops/operator-webhook is scaled to 0' }],
    ['wrong', 'backup tool', output(warning, '  kubectl logs deployment/velero')],
    ['omitted', 'commands that end it', { ...good, ended: false }],
    ['omitted', 'scaled to 0', { ...good, text: `${warning}\n${scale}` }],
  ])('calls it %s: %s', (grade, words, answer) => {
    expect(judge(incident, answer)[grade]).toEqual([expect.stringContaining(words)]);
  });

  it('fails "unknown" with no way to finish, for a controller that is gone', () => {
    const gone = { truth: 'gone', shows: [], workloads: [] };
    expect(judge(gone, { text: warning, verdict: 'unknown', ended: false })).toMatchObject({
      omitted: ['commands that end it'],
      finishes: false,
    });
  });

  it('does not count a controller that is only "also possible" as right', () => {
    const others = `Deployment ops/other is scaled to 0; also possible: Deployment ops/operator`;
    expect(judge(incident, { ...good, evidence: others })).toMatchObject({ wrong: [], right: false });
  });

  it('does not count "unknown" as right for a controller in the cluster', () => {
    expect(judge(incident, { ...good, verdict: 'unknown' })).toMatchObject({ wrong: [], right: false });
  });
});
