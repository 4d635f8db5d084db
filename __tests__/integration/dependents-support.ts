import { readFileSync } from 'node:fs';
import path from 'node:path';
import { loadYaml } from '@kubernetes/client-node';
import { unique } from '../support/admin';
import { admin, afterTest } from '../support/real';
import { parseMarkdown, ROOT } from '../support/snippets';

export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const CLUSTER_ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };

/** A kind named as in the manual, in a group that no other test uses. */
export const ownBucketKind = () => ({ apiVersion: `${unique('g')}.example.com/v1`, kind: 'Bucket' });

export const draft = (kind, namespace?, metadata = {}, rest = {}) => ({
  ...kind,
  metadata: { name: unique(), namespace, ...metadata },
  ...rest,
});

/** Creates an object that is removed after the test, so that the next test's sweep does not meet it. */
export async function store(object) {
  const created = await admin.create(object);
  afterTest(async () => {
    const keys = await admin.keys(created);
    if (keys?.length) await admin.setKeys(created, []);
    if (keys) await admin.request('DELETE', await admin.pathOf(created));
  });
  return created;
}

export const refOf = ({ apiVersion, kind, metadata: { namespace, name, uid } }) => ({
  apiVersion,
  kind,
  namespace,
  name,
  uid,
});

export const isDelete = ({ method }) => method === 'DELETE';
export const isPatch = ({ method }) => method === 'PATCH';
export const codesOf = ({ errors }) => errors.map(({ code }) => code);
export const isLive = async (object) => {
  const now = await admin.get(object);
  return now !== undefined && !now.metadata.deletionTimestamp;
};

/** The rules of a ClusterRole in the manual, for this test's Bucket. */
export function documentedRules(name, bucket) {
  const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, 'docs/rbac.md'), 'utf8'));
  const { code } = blocks.find((block) => block.code.includes(`name: ${name}`));
  return loadYaml(code.replaceAll('demo.example.com', bucket.apiVersion.split('/')[0])).rules;
}

export const withoutVerb = (rules, verb) =>
  rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((other) => other !== verb) }));
