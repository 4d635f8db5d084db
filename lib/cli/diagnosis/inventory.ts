import { isTerminating, type KubeObject, type Resource } from '../../base/object';
import type { Gap, Kind } from '../catalog';
import { groupBy, nameOf, ownersOf } from '../fields';
import { CLAIM, deletableKinds, isJob, isKind, typeName, versionsOf } from '../kinds';
import { scan, type ScanOptions } from '../scan';
import { type Detailed, statusReports, withDetails } from './details';
import type { ClusterReader } from './reader';
import { bestReports, type Report } from './reports';
import type { Users } from './users';

/** The objects that others may wait for. Each list is made once. One that fails may hide some, and leaves a gap. */
export class Inventory {
  private readonly missed = new Map<string, Gap>();
  private readonly scanned = new Set<string>();
  /** False once a kind that may hold a terminating dependent could not be listed. */
  sawAllDependents = true;

  constructor(readonly reader: ClusterReader) {}

  get gaps(): Gap[] {
    return [...this.missed.values()];
  }

  /** Everything in a namespace. */
  contents(namespace: string): Promise<Detailed[]> {
    return this.reader.once(`contents ${namespace}`, () => {
      this.scanned.add(namespace);
      const kinds = this.everyKind().filter(({ namespaced }) => namespaced);
      return this.scan(kinds, { namespace });
    });
  }

  /** Every object of a kind, by uid. */
  instances(resource: Resource): Promise<Map<string, Detailed>> {
    return this.reader.once(`instances ${typeName(resource)}`, async () => {
      const found = await this.scan(this.served(resource), {});
      return new Map(found.map((entry) => [entry.object.metadata?.uid ?? '', entry]));
    });
  }

  /** A failed look-up of these kinds costs more than detail: it may hide what holds an object. */
  needs(...resources: Resource[]): void {
    this.miss(this.reader.unchecked.filter((gap) => resources.some(({ kind }) => kind === gap.kind)));
  }

  /** Whether a list of this kind has failed. */
  lacks({ kind }: Resource): boolean {
    return this.gaps.some((gap) => gap.kind === kind);
  }

  /** The dependents that a foreground deletion of this owner waits for. */
  async dependentsOf({ metadata: { namespace, uid = '' } = {} }: KubeObject): Promise<Detailed[]> {
    const byOwner = await this.reader.once(`dependents ${namespace ?? ''}`, async () => {
      const keep = (object: KubeObject): boolean => blockedOwners(object).length > 0;
      const all = await (namespace ? this.contents(namespace) : this.scan(this.everyKind(), { keep }));
      return indexBy(all, ({ object }) => blockedOwners(object));
    });
    return byOwner(uid);
  }

  /** What this one owns that is being deleted, or is a claim or a Job. A kind that cannot be listed is passed over. */
  async notableDependentsOf({ metadata: { namespace, uid = '' } = {} }: KubeObject): Promise<Detailed[]> {
    const { reader } = this;
    const isScanned = namespace !== undefined && this.scanned.has(namespace);
    const scope = isScanned ? namespace : reader.scopeFor(namespace);
    const byOwner = await reader.once(`terminating dependents ${scope ?? ''}`, async () => {
      const keep = (object: KubeObject, kind: Resource): boolean =>
        (isTerminating(object) || isKind(kind, CLAIM.kind) || isJob(kind)) && ownersOf(object).length > 0;
      const index = (all: Detailed[]): ReturnType<typeof indexBy> =>
        indexBy(all, ({ object }) => ownersOf(object).map((owner) => owner.uid));
      if (isScanned) {
        const all = await this.contents(namespace);
        this.sawAllDependents &&= !this.gaps.some(({ kind }) => kind);
        return index(all.filter(({ object, kind }) => keep(object, kind)));
      }
      const kinds = deletableKinds(reader.session.catalog).filter(
        (kind) => (kind.namespaced || !scope) && !isKind(kind, 'Event'),
      );
      // The dead conversion webhook of some other kind does not hold this object up.
      const session = { ...reader.session, conversionFailures: new Map() };
      const { found, gaps } = await scan(session, kinds, { namespace: scope, keep });
      reader.passOver(gaps);
      this.sawAllDependents &&= gaps.length === 0;
      return index(await withDetails(reader, found));
    });
    return byOwner(uid);
  }

  /** The objects that keep this one by naming it. */
  async usersOf(used: KubeObject, { kind, keeps }: Users): Promise<Detailed[]> {
    const home = used.metadata?.namespace;
    const namespace = this.reader.scopeFor(home);
    const byName = await this.reader.once(`users ${kind.kind} ${namespace ?? ''}`, async () => {
      const facts = new Map<unknown, { names: string[]; reports: Report[] }>();
      const keep = (user: KubeObject): boolean => {
        const names = keeps(user);
        // A live one gets no details later, and its status may say why it does not let go.
        if (names.length > 0)
          facts.set(user.metadata?.uid, { names, reports: statusReports({ kind, object: user }) });
        return names.length > 0;
      };
      const users = await this.scan(this.served(kind), { namespace, whole: true, keep });
      for (const user of users)
        user.reports ??= bestReports(facts.get(user.object.metadata?.uid)?.reports ?? []);
      return indexBy(users, ({ object }) => facts.get(object.metadata?.uid)?.names ?? []);
    });
    return byName(nameOf(used)).filter(({ object }) => !home || object.metadata?.namespace === home);
  }

  private served(resource: Resource): Kind[] {
    return versionsOf(this.reader.session.catalog, resource).slice(0, 1);
  }

  private everyKind(): Kind[] {
    const { catalog } = this.reader.session;
    this.miss(catalog.gaps);
    return deletableKinds(catalog);
  }

  private async scan(kinds: Kind[], options: ScanOptions): Promise<Detailed[]> {
    const { found, gaps } = await scan(this.reader.session, kinds, options);
    this.miss(gaps);
    return withDetails(this.reader, found);
  }

  private miss(gaps: readonly Gap[]): void {
    for (const gap of gaps) this.missed.set(gap.message, gap);
  }
}

function indexBy(
  all: readonly Detailed[],
  namesOf: (found: Detailed) => string[],
): (name: string) => Detailed[] {
  const pairs = all.flatMap((found) => [...new Set(namesOf(found))].map((name) => ({ name, found })));
  const index = groupBy(pairs, ({ name }) => name);
  return (name) => index.get(name)?.map(({ found }) => found) ?? [];
}

function blockedOwners(object: KubeObject): string[] {
  return ownersOf(object).flatMap(({ uid, blocks }) => (blocks ? uid : []));
}
