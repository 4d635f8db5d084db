// A CRD's schema drops the status fields that it does not know, and the server still answers 200. It refuses
// a status that lacks a required field, and our condition may be the first thing to be written there.
import { field, isRecord, type JsonObject } from '../base/json';
import { groupOf, type KubeObject, type Resource } from '../base/object';

/** A refused condition is tried again after this long, in case the schema has been mended. */
const RETRY_REFUSED_MS = 300_000;

/** A step that stands for every item of a list. */
const EACH = Symbol('each');
type Path = (string | typeof EACH)[];

/** What one object's status has been seen not to take. Writing it again would change nothing. */
export class Pruned {
  private readonly paths: Path[] = [];
  /** The fields of our condition that are dropped. Without `type`, all of it is. */
  readonly conditionFields = new Set<string>();
  private refusal: { write: string; until: number } | undefined;

  /** Compares what was asked for with what was stored, and names what is missing. */
  learnStatus(resource: Resource, asked: JsonObject, stored: unknown): string[] {
    // Kubernetes' own kinds leave out zeros and empty values, which mean the same there.
    const omitsEmpty = /^[^.]*$|\.k8s\.io$/.test(groupOf(resource.apiVersion));
    const found = missing(asked, stored, [], omitsEmpty);
    const names = new Map(found.map((path) => [nameOf(path), path]));
    this.paths.push(...names.values());
    return [...names.keys()];
  }

  learnCondition(wanted: JsonObject, object: KubeObject): string[] {
    const conditions = field(field(object, 'status'), 'conditions');
    const ours: unknown = Array.isArray(conditions)
      ? conditions.find((one) => field(one, 'type') === wanted.type)
      : undefined;
    const lost = Object.keys(wanted).filter((name) => wanted[name] !== '' && field(ours, name) === undefined);
    for (const name of lost) this.conditionFields.add(name);
    return ours ? lost.map((name) => `status.conditions[].${name}`) : ['status.conditions'];
  }

  learnRefusal(object: KubeObject, condition: JsonObject): void {
    this.refusal = { write: outlineOf(object, condition), until: performance.now() + RETRY_REFUSED_MS };
  }

  /** Whether the server has lately refused such a condition, in such a status. */
  wouldRefuse(object: KubeObject, condition: JsonObject): boolean {
    const { refusal } = this;
    return refusal?.write === outlineOf(object, condition) && performance.now() < refusal.until;
  }

  /** The status as the server would store it. */
  fromStatus(status: JsonObject): JsonObject {
    return this.paths.reduce<unknown>(without, status) as JsonObject;
  }
}

/** What a schema is likely to object to: the fields that the status has, and the condition's reason. */
function outlineOf(object: KubeObject, condition: JsonObject): string {
  return JSON.stringify([Object.keys(field(object, 'status') ?? {}), condition.reason]);
}

function missing(asked: unknown, stored: unknown, path: Path, omitsEmpty: boolean): Path[] {
  if (Array.isArray(asked) && Array.isArray(stored) && asked.length === stored.length) {
    return asked.flatMap((item, index) => missing(item, stored[index], [...path, EACH], omitsEmpty));
  }
  if (!isRecord(asked) || !isRecord(stored)) return [];
  return Object.entries(asked).flatMap(([name, value]) => {
    if (Object.hasOwn(stored, name)) return missing(value, stored[name], [...path, name], omitsEmpty);
    const empty = !value || (typeof value === 'object' && Object.keys(value).length === 0);
    return value === null || (empty && omitsEmpty) ? [] : [[...path, name]];
  });
}

function without(value: unknown, [step, ...rest]: Path): unknown {
  if (step === EACH) return Array.isArray(value) ? value.map((item) => without(item, rest)) : value;
  if (step === undefined || !isRecord(value)) return value;
  const entries = Object.entries(value).filter(([name]) => name !== step || rest.length > 0);
  return Object.fromEntries(
    entries.map(([name, child]) => [name, name === step ? without(child, rest) : child]),
  );
}

function nameOf(path: Path): string {
  return `status${path.map((step) => (step === EACH ? '[]' : `.${step}`)).join('')}`;
}
