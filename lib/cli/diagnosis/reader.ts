import { groupOf, type KubeObject, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import type { Address } from '../../cluster/api';
import { listPages, type PageOptions } from '../../cluster/list';
import type { Gap } from '../catalog';
import { groupBy, nameOf } from '../fields';
import { typeName, versionsOf } from '../kinds';
import { gapFor } from '../scan';
import type { Session } from '../session';
import { sharedNamespace } from '../suggest';

/** Up to this many objects of a kind are read one by one. For more, the kind is listed. */
const MAX_SINGLE_READS = 10;

/** null if the server says that there is no such object, undefined if it would not say. */
export type Answer<T = KubeObject> = T | null | undefined;

/** The look-ups that add detail to a diagnosis. Each is made once, and one that fails stops nothing. */
export class ClusterReader {
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly failures = new Map<string, Gap>();
  private readonly skipped = new Map<string, Gap>();
  private readonly ownLists = new Map<string, Set<string>>();

  constructor(readonly session: Session) {}

  /** The first failed look-up of each kind, and then the kinds that a search had to pass over. */
  get unchecked(): Gap[] {
    const failed = [...this.failures].sort(([a], [b]) => a.localeCompare(b)).map(([, gap]) => gap);
    return [...failed, ...[...this.skipped.values()].filter(({ kind = '' }) => !this.failures.has(kind))];
  }

  /** Whether only a search through every kind missed this one. */
  isPassedOver(gap: Gap): boolean {
    return this.failures.get(gap.kind ?? '') !== gap;
  }

  /**
   * Where to list for the sake of one namespace. The first `limit` get lists of their own, and all others share
   * lists of the whole cluster, so that the look-ups do not grow with the namespaces.
   */
  scopeFor(namespace: string | undefined, purpose = '', limit = 1): string | undefined {
    if (namespace === undefined) return undefined;
    const own = this.ownLists.get(purpose) ?? new Set();
    if (own.size < limit) this.ownLists.set(purpose, own.add(namespace));
    return own.has(namespace) ? namespace : undefined;
  }

  get(address: Address, metadataOnly = false): Promise<Answer> {
    const read = async (): Promise<KubeObject | null> =>
      (await this.session.api.get(address, { metadataOnly })) ?? null;
    return this.once(`get ${idOf(address)} ${String(metadataOnly)}`, () => this.attempt(address, read));
  }

  /** What `pick` keeps of each object; undefined if the list failed. Equal options must mean an equal `pick`. */
  list<T>(
    resource: Resource,
    options: PageOptions,
    pick: (object: KubeObject) => T | undefined,
  ): Promise<T[] | undefined> {
    return this.once(`list ${typeName(resource)} ${JSON.stringify(options)}`, async () => {
      const kept: T[] = [];
      const complete = await this.forEach(resource, options, (object) => {
        const picked = pick(object);
        if (picked !== undefined) kept.push(picked);
      });
      return complete ? kept : undefined;
    });
  }

  /** The same, grouped by one of the fields that `pick` gives. */
  index<T extends Record<F, string>, F extends string>(
    resource: Resource,
    options: PageOptions,
    pick: (object: KubeObject) => T | undefined,
    by: F,
  ): Promise<Map<string, T[]> | undefined> {
    return this.once(`index ${typeName(resource)} ${JSON.stringify(options)} ${by}`, async () => {
      const all = await this.list(resource, options, pick);
      return all && groupBy(all, (one) => one[by]);
    });
  }

  /** Visits each object, and keeps none. False if the list failed. A kind that is not served has no objects. */
  async forEach(
    resource: Resource,
    options: PageOptions,
    visit: (object: KubeObject) => void,
  ): Promise<boolean> {
    const { api, catalog } = this.session;
    const versions = versionsOf(catalog, resource);
    const kind = versions.find(({ apiVersion }) => apiVersion === resource.apiVersion) ?? versions[0];
    // A kind whose API could not be discovered may be served all the same.
    if (!kind)
      return !catalog.gaps.some(({ apiVersion }) => groupOf(apiVersion) === groupOf(resource.apiVersion));
    const done = await this.attempt(resource, async () => {
      for await (const { items } of listPages(api, kind, options)) items.forEach(visit);
      return true;
    });
    return done ?? false;
  }

  /**
   * Reads objects of one kind, in a number of requests that does not grow with theirs. Resolves to a function
   * that gives what `pick` kept of each.
   */
  async getMany<T>(
    addresses: readonly Address[],
    pick: (object: KubeObject) => T,
    { metadataOnly = false } = {},
  ): Promise<(address: Address) => Answer<T>> {
    const wanted = new Map(addresses.map((address) => [idOf(address), address]));
    const answers = new Map<string, Answer<T>>();
    const [first] = addresses;
    if (first && wanted.size > MAX_SINGLE_READS) {
      const options = { namespace: sharedNamespace(addresses), metadataOnly };
      const complete = await this.forEach(first, options, (object) => {
        const id = idOf({ ...first, namespace: object.metadata?.namespace, name: nameOf(object) });
        if (wanted.has(id)) answers.set(id, pick(object));
      });
      if (complete) for (const id of wanted.keys()) if (!answers.has(id)) answers.set(id, null);
    } else {
      await forEachBounded(wanted, MAX_SINGLE_READS, async ([id, address]) => {
        const object = await this.get(address, metadataOnly);
        answers.set(id, object && pick(object));
      });
    }
    return (address) => answers.get(idOf(address));
  }

  /** The result of a look-up, or undefined if it failed. */
  async attempt<T>(resource: Resource, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (err) {
      if (!this.failures.has(resource.kind)) this.failures.set(resource.kind, gapFor(resource, err));
      return undefined;
    }
  }

  passOver(gaps: readonly Gap[]): void {
    for (const gap of gaps) this.skipped.set(`${gap.apiVersion} ${gap.kind ?? ''}`, gap);
  }

  once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(question)) this.answers.set(question, ask());
    return this.answers.get(question) as Promise<T>;
  }
}

function idOf(address: Address): string {
  return `${typeName(address)} ${address.namespace ?? ''}/${address.name}`;
}
