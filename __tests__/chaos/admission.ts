// A slow webhook, which widens the server's two races for the objects that carry the STAGE label.
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { GROUP } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { COLLECTION, keysOf, MERGE, SLOW_DELETE, SLOW_REMOVAL, STAGE } from './keys';
import { waitFor } from './wait';

/** Less than the operators' deadline for a request. */
const REMOVAL_HOLD_MS = 1_200;
/** Enough for an operator that has a backlog, and less than the server gives a webhook. */
const DELETE_HOLD_MS = 8_000;

export async function startAdmission({ admin, history, cloud, signal, fail }) {
  const reviews = new Map();
  let overtaken = 0;

  /** A DELETE that has found no key is held until the object has been provisioned. */
  async function slowDelete({ oldObject }) {
    if (keysOf(oldObject).length > 0) return;
    await waitFor(() => cloud.provisioned.has(oldObject.metadata.uid), signal, DELETE_HOLD_MS);
  }

  /**
   * The removal of the last key is overtaken by its own duplicate, and held until the name is in use again. The
   * server reviews a write twice if the object changes meanwhile, and only the second time does it not look again.
   */
  async function slowRemoval({ object, oldObject }) {
    const { name, uid, resourceVersion, deletionTimestamp } = oldObject.metadata;
    if (!deletionTimestamp || keysOf(object).length > 0) return;
    const count = reviews.set(uid, (reviews.get(uid) ?? 0) + 1).get(uid);
    if (count > 2) return;
    const change = count === 1 ? { labels: { reviewed: 'once' } } : { finalizers: null };
    const body = { metadata: { resourceVersion, ...change } };
    await admin.request('PATCH', `${COLLECTION}/${name}`, body, MERGE).catch(() => {});
    if (count === 2 && (await waitFor(() => history.latestNamed(name).uid !== uid, signal, REMOVAL_HOLD_MS)))
      overtaken++;
  }

  async function answer(incoming, outgoing) {
    const { apiVersion, request } = await json(incoming);
    const stage = request.oldObject.metadata.labels[STAGE];
    if (request.operation === 'DELETE' && stage === SLOW_DELETE) await slowDelete(request);
    if (request.operation === 'UPDATE' && stage === SLOW_REMOVAL) await slowRemoval(request);
    const response = { uid: request.uid, allowed: true };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ apiVersion, kind: 'AdmissionReview', response }));
  }

  const certificate = certificateFor('/CN=webhook', 'IP:127.0.0.1');
  const server = https.createServer(certificate, (incoming, outgoing) => {
    // The API server may be killed halfway through a request.
    answer(incoming, outgoing).catch((err) => (incoming.complete ? fail(err) : outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = (stage, operation) => ({
    name: `${stage}.example.com`,
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: base64(certificate.cert) },
    rules: [{ apiGroups: [GROUP], apiVersions: ['v1'], operations: [operation], resources: ['widgets'] }],
    objectSelector: { matchLabels: { [STAGE]: stage } },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  });
  await admin.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'chaos' },
    webhooks: [webhook(SLOW_DELETE, 'DELETE'), webhook(SLOW_REMOVAL, 'UPDATE')],
  });
  return {
    counts: () => ({ 'last removals held until there was a namesake': overtaken }),
    close: () => server.close().closeAllConnections(),
  };
}
