import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';

interface Resources {
  volumes: { sizeGb: number };
  snapshots: { copiedGb: number };
  records: { host: string };
}

export interface Cloud {
  get<S extends keyof Resources>(service: S, id: string): Promise<Resources[S] | undefined>;
  put<S extends keyof Resources>(service: S, id: string, resource: Resources[S]): Promise<void>;
  /** Succeeds also if there is no such resource. */
  remove(service: keyof Resources, id: string): Promise<void>;
}

/**
 * Stands in for a provider's SDK. Each resource is the file `<folder>/<service>/<id>`, so it outlives the
 * operator. Any token will do. A service fails while the file `<folder>/<service>.down` exists.
 */
export function fileCloud(folder: string, token: string, signal?: AbortSignal): Cloud {
  if (!token) throw new Error('the cloud needs a token: add the field `token` to the Secret');

  function fileOf(service: string, id: string): string {
    if (signal?.aborted) throw signal.reason;
    if (existsSync(path.join(folder, `${service}.down`))) throw new Error(`the ${service} service is down`);
    mkdirSync(path.join(folder, service), { recursive: true });
    return path.join(folder, service, encodeURIComponent(id));
  }

  return {
    async get(service, id) {
      const file = fileOf(service, id);
      return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
    },
    async put(service, id, resource) {
      // Renamed into place, so that a killed operator leaves no half-written resource.
      const draft = path.join(folder, `.draft-${randomUUID()}`);
      const file = fileOf(service, id);
      writeFileSync(draft, JSON.stringify(resource));
      renameSync(draft, file);
    },
    async remove(service, id) {
      rmSync(fileOf(service, id), { force: true });
    },
  };
}
