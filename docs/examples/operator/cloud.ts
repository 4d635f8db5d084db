import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';

interface Resources {
  volumes: { sizeGb: number };
  snapshots: { copiedGb: number };
  records: { host: string };
}

export type Service = keyof Resources;

export interface Tags {
  namespace: string;
  name: string;
  uid?: string;
}

export interface Cloud {
  get<S extends Service>(service: S, id: string): Promise<Resources[S] | undefined>;
  /** Undefined if the resource has no tags, or does not exist. */
  tagsOf(service: Service, id: string): Promise<Tags | undefined>;
  list(service: Service): Promise<{ id: string; tags: Tags | undefined }[]>;
  put<S extends Service>(service: S, id: string, resource: Resources[S], tags?: Tags): Promise<void>;
  /** Succeeds also if there is no such resource. */
  remove(service: Service, id: string): Promise<void>;
}

/**
 * Stands in for a provider's SDK. Each resource is the file `<folder>/<service>/<id>`, so it outlives the
 * operator. Any token will do. A service fails while the file `<folder>/<service>.down` exists.
 */
export function fileCloud(folder: string, token: string, signal?: AbortSignal): Cloud {
  if (!token)
    throw cloudError('MissingToken', 'the cloud needs a token: add the field `token` to the Secret');

  function folderOf(service: Service): string {
    if (signal?.aborted) throw signal.reason;
    if (existsSync(path.join(folder, `${service}.down`)))
      throw cloudError('ServiceUnavailable', `the ${service} service is down`);
    return path.join(folder, service);
  }

  const fileOf = (service: Service, id: string) => path.join(folderOf(service), encodeURIComponent(id));

  function read(service: Service, id: string) {
    const file = fileOf(service, id);
    if (!existsSync(file)) return {};
    const { tags, ...resource } = JSON.parse(readFileSync(file, 'utf8'));
    return { tags, resource };
  }

  return {
    get: async (service, id) => read(service, id).resource,
    tagsOf: async (service, id) => read(service, id).tags,
    async list(service) {
      const ids = existsSync(folderOf(service)) ? readdirSync(folderOf(service)).map(decodeURIComponent) : [];
      return ids.map((id) => ({ id, tags: read(service, id).tags }));
    },
    async put(service, id, resource, tags) {
      mkdirSync(folderOf(service), { recursive: true });
      // Renamed into place, so that a killed operator leaves no half-written resource.
      const draft = path.join(folder, `.draft-${randomUUID()}`);
      writeFileSync(draft, JSON.stringify({ ...resource, tags }));
      renameSync(draft, fileOf(service, id));
    },
    async remove(service, id) {
      rmSync(fileOf(service, id), { force: true });
    },
  };
}

/** A Database shows only the code of an error that a handler throws. Its text goes to the operator's log. */
function cloudError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}
