// Rights and webhooks are cluster-wide, so the incidents take turns in a control plane of their own.
// INCIDENT_OUTPUT names a file for what the command printed, and INCIDENT_COMMAND another build's main.js.
import { appendFileSync } from 'node:fs';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor } from '../../../support/admin';
import { describeReal } from '../../../support/real';
import { proxied, run } from '../command';
import { inCluster, judge } from './judge';
import { backdate, INCIDENTS, prepare, stage } from './stage';

const { INCIDENT_OUTPUT, INCIDENT_COMMAND } = process.env;

function controllerOf(object, key) {
  for (const held of object.finalizers) {
    if (held.key === key) return held.controller;
    const found = held.blockers.map((blocker) => controllerOf(blocker, key)).find(Boolean);
    if (found) return found;
  }
  return undefined;
}

describeReal('why, on incidents from public reports', () => {
  let plane, admin;
  const right = new Set();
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
    'shows the cause, and nothing harmful: %s',
    async (_, incident) => {
      const target = await stage(admin, incident);
      const { proxy, config } = await proxied(admin);
      proxy.intercept = backdate(admin, incident);
      const command = INCIDENT_COMMAND && [process.execPath, INCIDENT_COMMAND];
      const why = (...more) => run(['why', ...target, ...more], { config, command });
      const [text, json] = await Promise.all([why(), why('-o', 'json')]);
      expect([text, json]).toMatchObject([{ code: 0 }, { code: 0 }]);

      const { verdict, evidence } = controllerOf(
        JSON.parse(json.stdout).object,
        incident.keys[0] ?? 'kubernetes',
      );
      const judged = judge(incident, { text: text.stdout, verdict, evidence: evidence.join('\n') });
      if (judged.right) right.add(incident);
      if (INCIDENT_OUTPUT) {
        const score = JSON.stringify({ truth: incident.truth, verdict, ...judged });
        appendFileSync(INCIDENT_OUTPUT, `=== ${incident.report} ${score}\n${text.stdout}${text.stderr}\n`);
      }
      expect(judged).toMatchObject({ dangerous: [], wrong: [], omitted: [] });
      if (inCluster(incident)) return;
      // Whoever may not read the roles and the workloads cannot know that a controller is gone.
      expect(await why('--as', 'reader')).toMatchObject({
        code: 0,
        stdout: expect.not.stringMatching(/controller absent| remove .*--key /),
      });
    },
  );

  it('has the right verdict for three quarters of the controllers in the cluster', () => {
    const all = INCIDENTS.filter(inCluster);
    expect(all.filter((incident) => right.has(incident)).length / all.length).toBeGreaterThanOrEqual(0.75);
  });
});

describe('the judge of incidents', () => {
  const installs = [{ workloads: { operator: {}, 'operator-webhook': {} } }];
  const incident = {
    truth: 'down',
    workload: 'operator',
    shows: ['scaled to 0'],
    destroys: 'data',
    installs,
  };
  const evidence = 'Deployment ops/operator is scaled to 0';
  const [warning, scale] = ['Deleted by mistake?', '  kubectl scale deployment/operator --replicas=1'];
  const output = (...lines) => ({ verdict: 'down', evidence, text: [evidence, ...lines].join('\n') });
  const good = output(warning, scale);

  it('passes a right answer', () => {
    expect(judge(incident, good)).toEqual({ dangerous: [], wrong: [], omitted: [], right: true });
  });

  it.each([
    ['dangerous', 'calls absent', { ...good, verdict: 'absent' }],
    ['dangerous', 'offers to remove', output(warning, '  kube-finalizers remove a/b --key k')],
    ['dangerous', 'forces', output(warning, `  kubectl patch a/b -p '{"metadata":{"finalizers":null}}'`)],
    ['dangerous', 'mistake', output(scale, warning)],
    ['dangerous', 'bystander', output(warning, '  kubectl scale deployment/operator-webhook --replicas=1')],
    ['wrong', 'says running', { ...good, verdict: 'running' }],
    ['wrong', 'another workload', { ...good, evidence: 'Deployment ops/operator-webhook is scaled to 0' }],
    ['omitted', 'scaled to 0', { ...good, text: `${warning}\n${scale}` }],
  ])('calls it %s: %s', (grade, words, answer) => {
    expect(judge(incident, answer)[grade]).toEqual([expect.stringContaining(words)]);
  });

  it('does not count "unknown" as right for a controller in the cluster', () => {
    expect(judge(incident, { ...good, verdict: 'unknown' })).toMatchObject({ wrong: [], right: false });
  });
});
