import https from 'node:https';
import { json } from 'node:stream/consumers';
import { unique } from './admin';
import { base64, certificateFor } from './certificates';
import { listen } from './listeners';
import { admin, afterTest } from './real';
import { gate, until } from './until';

export const WEBHOOK = 'guard.example.com';

let certificate;

/**
 * Puts a webhook on updates of the object's kind in its namespace, until the test ends. `review` gets each
 * admission request, and gives the response's fields; nothing allows the write. Dry runs are allowed unseen,
 * unless `dryRuns` is set. Resolves to the listener.
 */
export async function webhookOn(
  object,
  review,
  type = 'Validating',
  operations = ['UPDATE'],
  { dryRuns = false } = {},
) {
  certificate ??= certificateFor('/CN=webhook', 'IP:127.0.0.1');
  let inForce = false;
  const server = https.createServer(certificate, async (incoming, outgoing) => {
    const { apiVersion, request } = await json(incoming);
    inForce = true;
    const verdict = request.dryRun && !dryRuns ? undefined : await review(request);
    const response = { uid: request.uid, allowed: true, ...verdict };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ apiVersion, kind: 'AdmissionReview', response }));
  });
  const listener = await listen(server);
  const path = await admin.pathOf(object);
  const configuration = await admin.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${type}WebhookConfiguration`,
    metadata: { name: unique() },
    webhooks: [
      {
        name: WEBHOOK,
        clientConfig: { url: `https://127.0.0.1:${listener.port}`, caBundle: base64(certificate.cert) },
        rules: [
          {
            apiGroups: ['*'],
            apiVersions: ['*'],
            operations,
            resources: [path.split('/').at(-2)],
          },
        ],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': object.metadata.namespace } },
        sideEffects: 'None',
        timeoutSeconds: 30,
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  afterTest(() => admin.delete(configuration));
  const probe = [
    { metadata: { labels: { probe: 'x' } } },
    { 'content-type': 'application/merge-patch+json' },
  ];
  await until(async () => (await admin.request('PATCH', `${path}?dryRun=All`, ...probe), inForce));
  return listener;
}

/** Keeps deletes of the object's kind in admission until `released` resolves. `held` resolves at the first. */
export async function stallDeletes(object, released) {
  const held = gate();
  const review = ({ operation }) => (operation === 'DELETE' ? (held.open(), released) : undefined);
  await webhookOn(object, review, 'Validating', ['UPDATE', 'DELETE']);
  return { held };
}
