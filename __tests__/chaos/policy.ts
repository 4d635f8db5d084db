// The admission policy that gives each widget its keys as it is created.
import { GROUP, WIDGET } from '../support/admin';
import { BORN_WITH, COLLECTION, keysOf } from './keys';
import { until } from '../support/until';

const API = 'admissionregistration.k8s.io/v1beta1';

export const POLICY_FLAGS = ['--feature-gates=MutatingAdmissionPolicy=true', `--runtime-config=${API}=true`];

/** Resolves once the server applies it. */
export async function installPolicy(admin) {
  const present = 'object.metadata.?finalizers.orValue([])';
  const value = `${present} + ${JSON.stringify(BORN_WITH)}.filter(key, !(key in ${present}))`;
  const expression = `[JSONPatch{op: "add", path: "/metadata/finalizers", value: ${value}}]`;
  const rule = { apiGroups: [GROUP], apiVersions: ['v1'], operations: ['CREATE'], resources: ['widgets'] };
  const metadata = { name: 'chaos' };
  await admin.create({
    apiVersion: API,
    kind: 'MutatingAdmissionPolicy',
    metadata,
    spec: {
      matchConstraints: { resourceRules: [rule] },
      failurePolicy: 'Fail',
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    },
  });
  const spec = { policyName: metadata.name };
  await admin.create({ apiVersion: API, kind: 'MutatingAdmissionPolicyBinding', metadata, spec });
  await until(async () => {
    const { status, body } = await admin.request('POST', `${COLLECTION}?dryRun=All`, { ...WIDGET, metadata });
    return status === 201 && keysOf(body).length > 0;
  });
}
