import { ruleMatches } from '../../../lib/cli/diagnosis/admission/rules';
import { Fit, fitOf, namesOf } from '../../../lib/cli/diagnosis/controller/names';
import { ClusterReader } from '../../../lib/cli/diagnosis/reader';
import { conditionReports } from '../../../lib/cli/diagnosis/reports';
import { selects } from '../../../lib/cli/diagnosis/selectors';
import { reportsFor } from '../../../lib/cli/diagnosis/summary';
import { isPause } from '../../../lib/cli/pauses';

it.each([
  ['Ready', 'False', 'Deleting', true],
  ['Ready', 'Unknown', 'Progressing', true],
  ['Ready', 'True', 'Available', false],
  ['CleanupSucceeded', 'False', 'InUse', true],
  ['Deleted', 'True', 'Done', false],
  ['Degraded', 'True', 'Quota', true],
  ['Degraded', 'False', 'NoErrors', false],
  ['NotReady', 'True', 'Quota', true],
  ['Deleting', 'False', 'NotDeleting', false],
  ['Deleting', 'False', 'DeleteFailed', true],
  ['DeletionError', undefined, undefined, true],
  ['Finalizers', 'True', 'CleanupWaiting', true],
  ['Progressing', 'True', 'NewReplicaSetAvailable', false],
])('takes the condition %s=%s (%s) for telling: %s', (type, status, reason, telling) => {
  const conditions = [null, 'junk', { type: 7 }, { type, status, reason, message: 'text' }];
  expect(conditionReports({ status: { conditions } })).toHaveLength(Number(telling));
});

it.each([
  [{ operation: { phase: 'Running', message: '3 snapshots depend on it' } }, ['status.operation.message']],
  [{ parts: [{ conditions: [{ message: 'could not detach' }] }] }, ['status.parts.conditions.message']],
  [{ errors: ['the account is closed'] }, ['status.errors']],
  [{ message: 'Cluster created successfully', reason: 'Done', host: 'not a reason' }, []],
])('finds reasons elsewhere in the status %j', (status, titles) => {
  expect(conditionReports({ status }).map(({ title }) => title)).toEqual(titles);
});

it('takes a kind for empty if it is not served, but not if its API could not be discovered', async () => {
  const list = (gaps) =>
    new ClusterReader({ catalog: { kinds: [], gaps } }).list(
      { apiVersion: 'apps/v1', kind: 'Deployment' },
      {},
      String,
    );
  expect(await list([])).toEqual([]);
  expect(await list([{ apiVersion: 'apps/v1', code: 'API_DOWN' }])).toBeUndefined();
});

it('does not give one key a report that names only another', () => {
  const finalizers = [{ key: 'a.io/x' }, { key: 'b.io/y' }];
  const summary = { finalizers, reports: [{ message: 'a.io/x failed' }] };
  expect(finalizers.map(({ key }) => reportsFor(summary, key)[0]?.message)).toEqual([
    'a.io/x failed',
    undefined,
  ]);
});

it.each([
  ['source-controller', 'source-controller', [], 'exact'],
  ['BucketOperator', 'bucket-operator', [], 'exact'],
  ['dbop', 'databases', ['dbop'], 'exact'],
  ['db-operator', 'prod-db-operator', [], 'contained'],
  ['gotk-kustomize-controller', 'kustomize-controller', [], 'extended'],
  ['gotk-kustomize-controller', 'source-controller', [], 'none'],
  ['argocd-application-controller', 'argocd-server', ['argocd'], 'none'],
  ['cert-manager-challenges', 'cert-manager-webhook', [], 'none'],
  ['backup-agent', 'db-operator', [], 'none'],
  ['manager', 'dns-controller-manager', [], 'none'],
])('fits the signature %s to the workload %s %j as %s', (signed, name, aliases, fit) => {
  expect(fitOf(signed, namesOf(name, aliases))).toBe(Fit[fit]);
});

it.each([
  ['Ready', 'True', 'cannot delete: 3 snapshots depend on it', true],
  ['Degraded', 'False', 'waiting for the load balancer', true],
  ['Draining', 'True', '2 of 5 shards moved', true],
  ['Attached', 'False', 'quota reached', true],
  ['Degraded', 'False', 'no errors', false],
  ['Deleting', 'False', 'not being deleted', false],
])('finds a reason in %s=%s with the message "%s": %s', (type, status, message, telling) => {
  expect(conditionReports({ status: { conditions: [{ type, status, message }] } })).toHaveLength(
    Number(telling),
  );
});

it.each([
  ['cluster.x-k8s.io/paused', '', true],
  ['crossplane.io/paused', 'false', false],
  ['strimzi.io/pause-reconciliation', 'true', true],
  ['rabbitmq.com/pauseReconciliation', 'true', true],
  ['argocd.argoproj.io/skip-reconcile', 'true', true],
  ['cnpg.io/reconciliationLoop', 'disabled', true],
  ['cnpg.io/reconciliationLoop', 'enabled', false],
  ['example.com/unpaused', 'true', false],
  ['example.com/pause-image', 'pause:3.9', false],
])('takes %s=%s for a pause: %s', (name, value, pauses) => {
  expect(isPause(name, value)).toBe(pauses);
});

it.each([
  [{}, undefined, true],
  [{ resources: ['*'] }, 'finalize', false],
  [{ resources: ['*/*'] }, 'finalize', true],
  [{ resources: ['*/*'] }, undefined, true],
  [{ resources: ['widgets/status'] }, undefined, false],
  [{ apiGroups: [''] }, undefined, false],
  [{ apiVersions: ['v2'] }, undefined, false],
  [{ operations: ['CREATE'] }, undefined, false],
  [{ scope: 'Cluster' }, undefined, false],
])('matches the rule %j with an update of subresource %s: %s', (change, subresource, matches) => {
  const rule = {
    apiGroups: ['a.io'],
    apiVersions: ['v1'],
    resources: ['widgets'],
    operations: ['*'],
    ...change,
  };
  const kind = { apiVersion: 'a.io/v1', plural: 'widgets', namespaced: true };
  expect(ruleMatches(rule, kind, { operation: 'UPDATE', subresource })).toBe(matches);
});

it.each([
  ['In', [true, false, false]],
  ['NotIn', [false, true, true]],
  ['Exists', [true, true, false]],
  ['DoesNotExist', [false, false, true]],
])('reads the selector operator %s', (operator, answers) => {
  const selector = { matchExpressions: [{ key: 'tier', operator, values: ['db'] }] };
  expect([{ tier: 'db' }, { tier: 'web' }, {}].map((labels) => selects(selector, labels))).toEqual(answers);
});
