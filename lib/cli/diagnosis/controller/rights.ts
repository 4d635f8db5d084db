import { groupOf, type ObjectRef } from '../../../base/object';
import { refusal } from '../../../cluster/refusals';
import { isSuccess } from '../../../cluster/replies';
import type { ApiRequest } from '../../../cluster/transport';
import { valueAt } from '../../fields';
import { pluralName, typeName, versionsOf } from '../../kinds';
import type { ClusterReader } from '../reader';
import type { Workload } from './workloads';

const REVIEW = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview' };

/**
 * Says so if the workload may not write such objects, as after its namespace's Roles were deleted. A review
 * stores nothing. It is asked for one object of each kind, and the answer names that one's namespace.
 */
export function missingRights(
  reader: ClusterReader,
  workload: Workload,
  object: ObjectRef,
): Promise<string | undefined> {
  const { api, catalog } = reader.session;
  const [[kind], [review]] = [versionsOf(catalog, object), versionsOf(catalog, REVIEW)];
  const { namespace = '', serviceAccount } = workload;
  if (!kind || !review || !serviceAccount) return Promise.resolve(undefined);

  const may = async (verb: string): Promise<boolean> => {
    const spec = {
      user: `system:serviceaccount:${namespace}:${serviceAccount}`,
      groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
      resourceAttributes: {
        verb,
        group: groupOf(kind.apiVersion),
        resource: kind.plural,
        namespace: object.namespace,
        name: object.name,
      },
    };
    const request: ApiRequest = { verb: 'create', kind: review, body: { ...REVIEW, spec } };
    const reply = await api.send(request);
    if (!isSuccess(reply)) throw refusal(request, reply);
    return valueAt(reply.body, 'status', 'allowed') !== false;
  };
  return reader.once(`rights ${workload.uid} ${typeName(kind)}`, () =>
    reader.attempt(REVIEW, async () => {
      if ((await may('patch')) || (await may('update'))) return undefined;
      const where = object.namespace ? ` in namespace ${object.namespace}` : '';
      return `ServiceAccount ${namespace}/${serviceAccount} may neither patch nor update ${pluralName(kind)}${where}`;
    }),
  );
}
