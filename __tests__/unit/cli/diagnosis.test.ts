import { ruleMatches } from '../../../lib/cli/diagnosis/admission/rules';
import { cluesFor, Match, matchOf } from '../../../lib/cli/diagnosis/controller/names';
import { ClusterReader } from '../../../lib/cli/diagnosis/reader';
import { conditionReports } from '../../../lib/cli/diagnosis/reports';
import { selects, selectorText } from '../../../lib/cli/diagnosis/selectors';
import { reportFor } from '../../../lib/cli/diagnosis/summary';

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
  expect(finalizers.map(({ key }) => reportFor(summary, key)?.message)).toEqual(['a.io/x failed', undefined]);
});

it.each([
  ['finalizers.fluxcd.io', 'source-controller', 'source-controller', [], 'exact'],
  ['finalizer.acme.cert-manager.io', 'cert-manager', 'cert-manager-webhook', [], 'weak'],
  ['db.acme.io/x', 'db-operator', 'prod-db-operator', [], 'partOfName'],
  ['db.acme.io/x', 'dbop', 'databases', ['dbop'], 'partOfName'],
  ['db.acme.io/x', 'manager', 'db-operator-controller-manager', ['manager'], 'byDomain'],
  ['db.acme.io/x', 'manager', 'dns-controller-manager', ['manager'], 'none'],
  ['db.acme.io/x', 'manager', 'acme-operator', [], 'weak'],
  ['db.acme.io/x', 'manager', 'db', [], 'weak'],
  ['db.acme.io/x', 'backup-agent', 'db-operator', [], 'weak'],
  ['acme.io/x', 'BucketOperator', 'bucket-operator', [], 'weak'],
  ['db.acme.io/x', 'kustomize-controller', 'kustomize-controller', [], 'none'],
])('matches the key %s of %s with the workload %s %j as %s', (key, manager, name, aliases, match) => {
  expect(matchOf(cluesFor(key, manager), name, aliases)).toBe(Match[match]);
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
  ['In', 'tier in (db)', [true, false, false]],
  ['NotIn', 'tier notin (db)', [false, true, true]],
  ['Exists', 'tier', [true, true, false]],
  ['DoesNotExist', '!tier', [false, false, true]],
])('reads the selector operator %s', (operator, text, answers) => {
  const selector = { matchExpressions: [{ key: 'tier', operator, values: ['db'] }] };
  expect(selectorText(selector)).toBe(text);
  expect([{ tier: 'db' }, { tier: 'web' }, {}].map((labels) => selects(selector, labels))).toEqual(answers);
});
