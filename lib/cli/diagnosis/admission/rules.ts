// Which admission webhooks and policies a write passes through, by their rules and selectors.
import { groupOf, type KubeObject, type Resource } from '../../../base/object';
import type { Kind } from '../../catalog';
import { listAt, nameOf, textAt, valueAt } from '../../fields';
import { isKind, versionsOf } from '../../kinds';
import type { Detailed } from '../details';
import type { ClusterReader } from '../reader';
import { selects } from '../selectors';

const apiVersion = 'admissionregistration.k8s.io/v1';
const WEBHOOK_KINDS = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'].map((kind) => ({
  apiVersion,
  kind,
}));
const POLICY_KINDS = ['MutatingAdmissionPolicy', 'ValidatingAdmissionPolicy'].map((kind) => ({
  apiVersion,
  kind,
}));

export interface Write {
  operation: 'UPDATE' | 'DELETE';
  subresource?: string | undefined;
}

/** One webhook, or one policy. */
export interface AdmissionCheck {
  configuration: Resource & { name: string };
  /** The webhook's name; absent for a policy. */
  webhook?: string;
  /** The webhook's entry, or the policy's `matchConstraints`. Both hold the selectors and `matchPolicy`. */
  spec: unknown;
  rules: unknown[];
}

/** Those that may be read. */
export function listChecks(reader: ClusterReader): Promise<AdmissionCheck[]> {
  return reader.once('admission checks', async () => {
    const lists = await Promise.all([
      ...WEBHOOK_KINDS.map((kind) => reader.list(kind, {}, (object) => webhooksOf(kind, object))),
      ...POLICY_KINDS.map((kind) =>
        reader.list(kind, {}, (policy): AdmissionCheck[] => {
          const spec = valueAt(policy, 'spec', 'matchConstraints');
          return [
            { configuration: { ...kind, name: nameOf(policy) }, spec, rules: listAt(spec, 'resourceRules') },
          ];
        }),
      ),
    ]);
    return lists.flatMap((list) => list ?? []).flat();
  });
}

/** `matchConditions` are CEL, which only the server can judge, so they count as true. */
export function applies(
  reader: ClusterReader,
  { spec, rules, webhook }: AdmissionCheck,
  found: Detailed,
  write: Write,
): boolean {
  const { kind, object } = found;
  // The server calls no webhook for the configuration of admission, so that a broken one can be removed.
  if (webhook && groupOf(kind.apiVersion) === groupOf(apiVersion)) return false;
  const exact = textAt(spec, 'matchPolicy') === 'Exact';
  const versions = versionsOf(reader.session.catalog, kind).filter(
    (served) => !exact || served.apiVersion === kind.apiVersion,
  );
  if (!rules.some((rule) => versions.some((served) => ruleMatches(rule, served, write)))) return false;
  const labels = object.metadata?.labels ?? {};
  const namespaceLabels = isKind(kind, 'Namespace') ? labels : found.namespace?.labels;
  return (
    selects(valueAt(spec, 'objectSelector'), labels) &&
    (!namespaceLabels || selects(valueAt(spec, 'namespaceSelector'), namespaceLabels))
  );
}

export function ruleMatches(rule: unknown, kind: Kind, { operation, subresource = '' }: Write): boolean {
  const allows = (name: string, value: string): boolean =>
    listAt(rule, name).some((entry) => entry === '*' || entry === value);
  const coversResource = (entry: unknown): boolean => {
    const [resource = '', sub = ''] = String(entry).split('/');
    return ['*', kind.plural].includes(resource) && ['*', subresource].includes(sub);
  };
  return (
    allows('operations', operation) &&
    allows('apiGroups', groupOf(kind.apiVersion)) &&
    allows('apiVersions', kind.apiVersion.replace(/^.*\//, '')) &&
    listAt(rule, 'resources').some(coversResource) &&
    textAt(rule, 'scope') !== (kind.namespaced ? 'Cluster' : 'Namespaced')
  );
}

function webhooksOf(kind: Resource, object: KubeObject): AdmissionCheck[] {
  return listAt(object, 'webhooks').map((spec) => ({
    configuration: { ...kind, name: nameOf(object) },
    webhook: textAt(spec, 'name'),
    spec,
    rules: listAt(spec, 'rules'),
  }));
}
