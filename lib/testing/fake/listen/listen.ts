import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import * as z from 'zod/mini';
import { parseOptions } from '../../../base/validate';
import { kubeconfigFor } from '../../kubeconfig';
import type { Network } from '../network';
import type { Storage } from '../storage';
import { Catalog, kindSchema } from './catalog';
import { exchange } from './exchange';

const optionsSchema = z.strictObject({ kinds: z._default(z.array(kindSchema), []) });

/** The folders of the servers that have not been stopped. */
const folders = new Set<string>();

/** Serves the storage over HTTP on loopback. The server keeps no process alive. */
export async function listen(
  storage: Storage,
  network: Network,
  options: unknown,
): Promise<{ kubeconfigPath: string; stop(): Promise<void> }> {
  const catalog = new Catalog(storage, parseOptions(optionsSchema, options, 'listen').kinds);
  // It keeps out the machine's other users, and a client of an earlier test whose server had this port.
  const token = randomBytes(24).toString('hex');
  const open = new Set<Promise<void>>();
  // If the server closed idle connections, it could cut a write that a client had just begun.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    const ended: Promise<void> = exchange({ catalog, network, token }, incoming, outgoing).then(
      () => void open.delete(ended),
    );
    open.add(ended);
  });
  server.on('connection', (socket) => socket.unref());
  const folder = makeFolder();
  const kubeconfigPath = path.join(folder, 'kubeconfig');

  async function stop(): Promise<void> {
    removeFolder(folder);
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    // A request that a fault has stalled must not be served once this has resolved.
    await Promise.all([closed, ...open]);
  }

  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    server.unref();
    const { address, port } = server.address() as AddressInfo;
    // Clients send a token over plain HTTP only with this waiver.
    const cluster = { server: `http://${address}:${port}`, 'insecure-skip-tls-verify': true };
    writeFileSync(kubeconfigPath, kubeconfigFor(cluster, token), { mode: 0o600 });
  } catch (err) {
    await stop();
    throw err;
  }
  let stopping: Promise<void> | undefined;
  return { kubeconfigPath, stop: () => (stopping ??= stop()) };
}

function makeFolder(): string {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-fake-'));
  if (folders.size === 0) process.on('exit', removeFolders);
  folders.add(folder);
  return folder;
}

function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  folders.delete(folder);
  if (folders.size === 0) process.off('exit', removeFolders);
}

function removeFolders(): void {
  folders.forEach(removeFolder);
}
