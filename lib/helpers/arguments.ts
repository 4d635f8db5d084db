// Checks of the objects that dependents and holds are given.
import { Fault } from '../base/fault';
import { shapeProblem } from '../base/identity';
import { groupOf, type KubeObject, type ObjectRef, refTo, type Resource } from '../base/object';
import { quote } from '../base/text';

/** Whether the object can be of this kind, in any API version. client-node's lists leave both fields out. */
export function mayBe({ apiVersion, kind }: KubeObject, resource: Resource): boolean {
  if (kind && kind !== resource.kind) return false;
  if (!apiVersion) return true;
  return typeof apiVersion === 'string' && groupOf(apiVersion) === groupOf(resource.apiVersion);
}

/** Throws unless the owner is a stored object of this kind. `factory` is the call that was given the kind. */
export function ownerRef(
  kind: Resource,
  owner: KubeObject,
  factory: 'createDependents' | 'createHolds',
): ObjectRef {
  assertObject(owner, 'owner');
  if (!mayBe(owner, kind)) {
    throw invalid(
      `The owner is ${kindOf(owner)}, but ${factory} was given ${kindOf(kind)}. Pass the owner first, and ` +
        `call ${factory} once for each kind of owner.`,
    );
  }
  const ref = refTo(kind, owner);
  for (const part of ['name', 'uid'] as const) {
    if (typeof ref[part] === 'string' && ref[part]) continue;
    throw invalid(`The owner has no metadata.${part}. Create it first, and pass the server's copy.`);
  }
  return ref;
}

export function assertObject(object: unknown, role: string): void {
  const problem = shapeProblem(object);
  if (problem) throw invalid(`The ${role} is unusable. ${problem}`);
}

export function kindOf({ apiVersion, kind }: KubeObject): string {
  return `kind ${quote(kind)} in ${quote(apiVersion)}`;
}

export function invalid(message: string): Fault {
  return new Fault('INVALID_OBJECT', message);
}
