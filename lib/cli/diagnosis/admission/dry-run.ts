// Rules only say that a webhook or a policy is asked. A dry run gives the server's whole answer, in its words.
import { type Fault, isFault } from '../../../base/fault';
import { refTo } from '../../../base/object';
import { removeKeys } from '../../../cluster/patches';
import { refusal } from '../../../cluster/refusals';
import { isSuccess } from '../../../cluster/replies';
import type { ApiRequest } from '../../../cluster/transport';
import { apiServiceOf } from '../../catalog';
import { listAt, valueAt } from '../../fields';
import { API_SERVICE } from '../../kinds';
import type { Found } from '../../session';
import type { ClusterReader } from '../reader';

/** A webhook has 10 s by default. One that takes longer can outlast a controller's patience, even if it fails open. */
const PATIENCE_MS = 15_000;

/**
 * `undone`: the server accepts the removal, but admission puts the key back. `hangs`: no answer came in time.
 * `fails`: the server failed, and blamed nobody, as when a webhook's patch does not apply.
 */
export type Answer = Fault | 'allowed' | 'undone' | 'hangs' | 'fails';

/**
 * Has the server check the removal of `key`, or without one the object's deletion, and store nothing. With
 * `account` it does so as that user. Resolves to undefined if its answer says nothing about that.
 */
export async function dryRun(
  reader: ClusterReader,
  { kind, object }: Found,
  key?: string,
  account?: string,
): Promise<Answer | undefined> {
  const { api, flags, transportAs } = reader.session;
  const { namespace, name, uid } = refTo(kind, object);
  const transport = account
    ? await reader.once(`as ${account}`, () => Promise.resolve(transportAs(account)))
    : api.transport;
  if (!transport || !(await honoursDryRun(reader, kind.apiVersion))) return undefined;
  return reader.attempt(kind, async () => {
    const target = {
      kind: await api.transport.serve(kind),
      namespace,
      name,
      metadataOnly: true,
      query: { dryRun: 'All' },
    };
    const request: ApiRequest =
      key === undefined
        ? // The server ignores the query of a delete that has a body.
          { ...target, verb: 'delete', body: { dryRun: ['All'], preconditions: { uid } } }
        : {
            ...target,
            verb: 'patch',
            body: [{ op: 'test', path: '/metadata/uid', value: uid }, ...removeKeys(object, [key])],
          };
    // No retries: each try at a dead webhook can take its whole timeout.
    const signal = AbortSignal.timeout(flags.requestTimeout ?? PATIENCE_MS);
    const reply = await transport.send({ ...request, signal }).catch((err: unknown) => {
      if (!signal.aborted && !isFault(err, 'TIMEOUT')) throw err;
    });
    if (!reply || reply.status === 504) return 'hangs';
    if (isSuccess(reply))
      return listAt(reply.body, 'metadata', 'finalizers').includes(key) ? 'undone' : 'allowed';
    const fault = refusal(request, reply);
    if (fault.details?.blocker ?? fault.code === 'REJECTED') return fault;
    // Few may impersonate, and their own dry run has answered already.
    if (fault.code === 'FORBIDDEN' && !account) throw fault;
    return reply.status === 500 ? 'fails' : undefined;
  });
}

/** An aggregated API server may ignore `dryRun`, and do the write. kube-apiserver's own APIs never do. */
async function honoursDryRun(reader: ClusterReader, apiVersion: string): Promise<boolean> {
  if (!apiVersion.includes('.')) return true;
  const service = await reader.get({ ...API_SERVICE, name: apiServiceOf(apiVersion) });
  return Boolean(service) && !valueAt(service, 'spec', 'service');
}
