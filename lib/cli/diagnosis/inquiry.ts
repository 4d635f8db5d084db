import type { KubeObject, Resource } from '../../base/object';
import { type Address } from '../../cluster/api';
import { actionOf, refusal } from '../../cluster/refusals';
import { bodyOf, isSuccess, listSchema } from '../../cluster/replies';
import type { ApiRequest } from '../../cluster/transport';
import type { Gap, Kind } from '../catalog';
import { deletableKinds, NAMESPACE } from '../kinds';
import { gapFor, scan } from '../scan';
import type { Found, Session } from '../session';
import { listAt } from './summary';

/** The reads of one diagnosis. Each is made once, and one that fails leaves a gap and stops nothing. */
export class Inquiry {
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly missed = new Map<string, Gap>();

  constructor(readonly session: Session) {}

  get gaps(): Gap[] {
    return [...this.missed.values()];
  }

  /** Everything in a namespace. */
  contents(namespace: string): Promise<Found[]> {
    const kinds = deletableKinds(this.session.catalog).filter(({ namespaced }) => namespaced);
    this.miss(this.session.catalog.gaps);
    return this.once(`contents ${namespace}`, () => this.scan(kinds, namespace, () => true));
  }

  /** Everything that an object in this namespace, or a cluster-scoped one, could own. */
  ownable(namespace: string | undefined): Promise<Found[]> {
    if (namespace) return this.contents(namespace);
    const owned = (object: KubeObject): boolean => listAt(object, 'metadata', 'ownerReferences').length > 0;
    this.miss(this.session.catalog.gaps);
    return this.once('owned', () => this.scan(deletableKinds(this.session.catalog), undefined, owned));
  }

  instances(kind: Kind): Promise<Found[]> {
    return this.scan([kind], undefined, () => true);
  }

  /** The whole object; null if the server says that there is none, undefined if it would not say. */
  get(address: Address): Promise<KubeObject | null | undefined> {
    const { kind, namespace = '', name } = address;
    const read = async (): Promise<KubeObject | null> => (await this.session.api.get(address)) ?? null;
    return this.once(`get ${kind} ${namespace}/${name}`, () => this.orGap(address, read()));
  }

  /** A namespace's metadata, answered as by `get`. Many users may not read it, so that leaves no gap. */
  namespace(name: string): Promise<KubeObject | null | undefined> {
    const read = async (): Promise<KubeObject | null> =>
      (await this.session.api.get({ ...NAMESPACE, name }, { metadataOnly: true })) ?? null;
    return this.once(`namespace ${name}`, () => read().catch(() => undefined));
  }

  /** Whole objects, for the few kinds whose spec or status explains another object. */
  async list(resource: Resource, namespace?: string): Promise<KubeObject[]> {
    const read = (): Promise<KubeObject[] | undefined> =>
      this.orGap(resource, this.pages(resource, namespace));
    return (await this.once(`list ${resource.kind} ${namespace ?? ''}`, read)) ?? [];
  }

  private async pages(resource: Resource, namespace: string | undefined): Promise<KubeObject[]> {
    const { api } = this.session;
    const kind = await api.transport.serve(resource);
    const objects: KubeObject[] = [];
    let token: string | undefined;
    do {
      const request: ApiRequest = { verb: 'list', kind, namespace, query: { limit: '250', continue: token } };
      const reply = await api.send(request);
      if (!isSuccess(reply)) throw refusal(request, reply);
      const page = bodyOf(reply, listSchema, () => actionOf(request));
      objects.push(...((page.items ?? []) as KubeObject[]));
      token = page.metadata.continue;
    } while (token);
    return objects;
  }

  private async scan(
    kinds: Kind[],
    namespace: string | undefined,
    keep: (object: KubeObject) => boolean,
  ): Promise<Found[]> {
    const { found, gaps } = await scan(this.session, kinds, namespace, keep);
    this.miss(gaps);
    return found;
  }

  private orGap<T>(resource: Resource, reading: Promise<T>): Promise<T | undefined> {
    return reading.catch((err: unknown) => {
      this.miss([gapFor(resource, err)]);
      return undefined;
    });
  }

  private miss(gaps: readonly Gap[]): void {
    for (const gap of gaps) this.missed.set(gap.message, gap);
  }

  private once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(question)) this.answers.set(question, ask());
    return this.answers.get(question) as Promise<T>;
  }
}
