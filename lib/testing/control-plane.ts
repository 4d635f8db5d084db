import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import { messageOf } from '../base/describe-error';
import { parseOptions, timerSchema } from '../base/validate';
import { findBinary, INSTALL_HINT } from './binaries';
import { kubeconfigFor } from './kubeconfig';
import { Processes } from './processes';

export interface ControlPlaneOptions {
  /** The folder that holds the binaries. Default: `KUBEBUILDER_ASSETS`, then `PATH`. */
  binDir?: string | undefined;
  /**
   * Run the namespace and garbage-collector controllers. They need `kube-controller-manager`.
   * @default true
   */
  controllers?: boolean | undefined;
  /** More flags for kube-apiserver. */
  apiServerArgs?: readonly string[] | undefined;
  /** Where the folder for data and logs is made. Default: the system's temporary folder. */
  tempDir?: string | undefined;
  /** @default 120_000 */
  startTimeoutMs?: number | undefined;
}

export interface ControlPlane {
  /** A cluster administrator's kubeconfig. */
  kubeconfigPath: string;
  /** Kills kube-apiserver and starts it again at the same address. Stored objects stay. */
  restartApiServer(): Promise<void>;
  /** Ends every process and deletes the data. It also happens when this process exits or is killed. */
  stop(): Promise<void>;
}

const optionsSchema = z.strictObject({
  binDir: z.optional(z.string()),
  controllers: z._default(z.boolean(), true),
  apiServerArgs: z._default(z.array(z.string()), []),
  tempDir: z.optional(z.string()),
  startTimeoutMs: z._default(timerSchema, 120_000),
});

type Settings = z.output<typeof optionsSchema>;

const ETCD = 'etcd';
const API_SERVER = 'kube-apiserver';
const CONTROLLERS = 'kube-controller-manager';

/**
 * Starts a real etcd and kube-apiserver on loopback, with RBAC and with the controllers that delete
 * namespaces and dependents. There are no nodes, so Pods never run.
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const settings = parseOptions(optionsSchema, options, 'startControlPlane');
  const needed = settings.controllers ? [ETCD, API_SERVER, CONTROLLERS] : [ETCD, API_SERVER];
  const missing = needed.filter((name) => !findBinary(name, settings.binDir));
  if (missing.length > 0) {
    const where = settings.binDir ?? 'KUBEBUILDER_ASSETS or PATH';
    const optOut =
      missing.length === 1 && missing[0] === CONTROLLERS ? ' Or pass { controllers: false }.' : '';
    throw new Fault(
      'INVALID_OPTION',
      `startControlPlane: ${missing.join(', ')} not found in ${where}. ${INSTALL_HINT}${optOut}`,
    );
  }
  for (let tries = 1; ; tries++) {
    const folder = makeFolder(settings.tempDir ?? os.tmpdir());
    const processes = new Processes(folder);
    try {
      return await launch(settings, folder, processes);
    } catch (err) {
      await processes.stopAll();
      // Someone can take a port between our finding it free and the server's binding it.
      if (tries === 3 || !messageOf(err).includes('address already in use')) throw err;
    }
  }
}

function makeFolder(parent: string): string {
  try {
    return mkdtempSync(path.resolve(parent, 'kube-finalizers-'));
  } catch (cause) {
    const fix = 'Set `tempDir` to a folder that exists and is writable';
    throw new Fault('INVALID_OPTION', `startControlPlane: could not write in ${parent}. ${fix}.`, { cause });
  }
}

async function launch(settings: Settings, folder: string, processes: Processes): Promise<ControlPlane> {
  const [etcdPort = 0, peerPort = 0, port = 0] = await freePorts(3);
  const etcd = `http://127.0.0.1:${etcdPort}`;
  const peer = `http://127.0.0.1:${peerPort}`;
  const server = `https://127.0.0.1:${port}`;
  const token = randomBytes(24).toString('hex');
  const caFile = path.join(folder, 'certs', 'apiserver.crt');
  const write = (name: string, content: string | Buffer): string => {
    writeFileSync(path.join(folder, name), content, { mode: 0o600 });
    return path.join(folder, name);
  };
  const start = (name: string, args: string[]): void =>
    processes.start(name, findBinary(name, settings.binDir) ?? name, args);

  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const keyFile = write('service-account.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const tokenFile = write('tokens.csv', `${token},admin,admin,system:masters\n`);

  async function untilReady(name: string, isReady: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = Date.now() + settings.startTimeoutMs;
    while (!(await isReady())) {
      processes.assertRunning();
      if (Date.now() > deadline) {
        throw new Error(
          `${name} was not ready in ${settings.startTimeoutMs} ms. ${processes.lastWords(name)}`,
        );
      }
      await delay(100);
    }
  }

  async function startApiServer(): Promise<void> {
    start(API_SERVER, [
      `--etcd-servers=${etcd}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      `--cert-dir=${path.dirname(caFile)}`,
      `--token-auth-file=${tokenFile}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${keyFile}`,
      `--service-account-signing-key-file=${keyFile}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.0.0.0/24',
      '--endpoint-reconciler-type=none',
      '--disable-admission-plugins=ServiceAccount',
      ...settings.apiServerArgs,
    ]);
    // The default namespace appears a moment after the server calls itself ready.
    const serves = (probe: string): Promise<boolean> => answers(server + probe, caFile, token);
    await untilReady(
      API_SERVER,
      async () => (await serves('/readyz')) && serves('/api/v1/namespaces/default'),
    );
  }

  start(ETCD, [
    `--data-dir=${path.join(folder, 'etcd')}`,
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
  ]);
  await startApiServer();
  const cluster = { server, 'certificate-authority-data': readFileSync(caFile, 'base64') };
  const kubeconfigPath = write('kubeconfig', kubeconfigFor(cluster, token));
  if (settings.controllers) {
    start(CONTROLLERS, [
      `--kubeconfig=${kubeconfigPath}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--controllers=namespace,garbagecollector',
    ]);
    // It serves no port to probe. Without this wait, a broken one would only show as deletions that hang.
    await untilReady(CONTROLLERS, () => processes.output(CONTROLLERS).includes('Starting'));
  }

  let stopping: Promise<void> | undefined;
  let restarting: Promise<void> | undefined;
  return {
    kubeconfigPath,
    // Overlapping calls share one restart: two would start two servers, and lose track of one.
    restartApiServer: () =>
      (restarting ??= processes
        .stop(API_SERVER)
        .then(startApiServer)
        .finally(() => (restarting = undefined))),
    stop: () => (stopping ??= processes.stopAll()),
  };
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as net.AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

// False too while the server has yet to write its certificate.
function answers(url: string, caFile: string, token: string): Promise<boolean> {
  return new Promise<boolean>((resolve, reject) => {
    const options = {
      ca: readFileSync(caFile),
      headers: { authorization: `Bearer ${token}` },
      agent: false,
      timeout: 2000,
    };
    const request = https.get(url, options, (reply) => resolve(reply.resume().statusCode === 200));
    request.on('error', reject).on('timeout', () => request.destroy());
  }).catch(() => false);
}
