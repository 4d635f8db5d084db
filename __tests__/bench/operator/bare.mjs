// The floor for any Node operator: the requests that ours sends, on node:https, with no library, retry or timeout.
import https from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';

const KEY = 'bench.example.com/key';
const LIST = '/metadata/finalizers';
const ROOT = '/apis/bars.example.com/v1';
const WORKERS = 16;

const kubeConfig = new KubeConfig();
kubeConfig.loadFromFile(process.env.KUBECONFIG);
const login = { headers: {} };
await kubeConfig.applyToHTTPSOptions(login);
const { hostname, port } = new URL(kubeConfig.getCurrentCluster().server);
const agent = new https.Agent({ keepAlive: true, ca: login.ca });
const typed = (type) => ({ ...login.headers, 'content-type': type });
const HEADERS = {
  GET: login.headers,
  PUT: typed('application/json'),
  PATCH: typed('application/json-patch+json'),
};

const open = (method, path, onReply) =>
  https.request({ hostname, port, agent, headers: HEADERS[method], method, path }, (reply) => {
    if (reply.statusCode !== 200) throw new Error(`${method} ${path}: ${reply.statusCode}`);
    onReply(reply.setEncoding('utf8'));
  });

const send = (method, path, body) =>
  new Promise((resolve) => {
    let text = '';
    open(method, path, (reply) =>
      reply.on('data', (chunk) => (text += chunk)).on('end', () => resolve(JSON.parse(text))),
    ).end(body && JSON.stringify(body));
  });

async function reconcile({ namespace, name, uid, deletionTimestamp }) {
  const path = `${ROOT}/namespaces/${namespace}/${process.env.PLURAL}/${name}`;
  if (deletionTimestamp) {
    const object = await send('GET', path);
    return send('PUT', path, {
      ...object,
      metadata: { ...object.metadata, finalizers: [], managedFields: [{}] },
    });
  }
  await send('PATCH', path, [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'test', path: LIST, value: null },
    { op: 'add', path: LIST, value: [KEY] },
  ]);
}

const queue = [];
let working = 0;
async function see({ metadata }) {
  if (Boolean(metadata.deletionTimestamp) === Boolean(metadata.finalizers)) queue.push(metadata);
  if (working === WORKERS) return;
  working++;
  while (queue.length > 0) await reconcile(queue.shift());
  working--;
}

const all = `${ROOT}/${process.env.PLURAL}`;
const { items, metadata } = await send('GET', all);
console.log('FIRST');
items.forEach(see);
open('GET', `${all}?watch=1&resourceVersion=${metadata.resourceVersion}`, (reply) => {
  let rest = '';
  reply.on('data', (chunk) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    for (const { type, object } of lines.map((line) => JSON.parse(line))) if (type !== 'DELETED') see(object);
  });
}).end();
