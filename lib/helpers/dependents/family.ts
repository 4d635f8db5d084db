import { Fault } from '../../base/fault';
import { shapeProblem } from '../../base/identity';
import { clone } from '../../base/json';
import { describeRef, groupOf, type KubeObject, refTo, type Resource } from '../../base/object';
import { quote } from '../../base/text';
import type { Api } from '../../cluster/api';
import { type Mark, markOf, rivalOf, withMark } from './marks';

/** One kind of owner, and the kinds that its children may have. */
export interface Family {
  api: Api;
  owner: Resource;
  kinds: readonly Resource[];
}

/** Whether the object can be of this kind, in any API version. client-node's lists leave both fields out. */
export function mayBe({ apiVersion, kind }: KubeObject, resource: Resource): boolean {
  if (kind && kind !== resource.kind) return false;
  if (!apiVersion) return true;
  return typeof apiVersion === 'string' && groupOf(apiVersion) === groupOf(resource.apiVersion);
}

/** The mark of this owner's children. Throws unless it is a stored object of the family's owner kind. */
export function markFor(family: Family, owner: KubeObject): Mark {
  assertObject(owner, 'owner');
  if (!mayBe(owner, family.owner)) {
    throw invalid(
      `The owner is ${kindOf(owner)}, but these dependents belong to ${kindOf(family.owner)}. Pass the ` +
        'owner first, and call createDependents once for each kind of owner.',
    );
  }
  const ref = refTo(family.owner, owner);
  for (const part of ['name', 'uid'] as const) {
    if (typeof ref[part] === 'string' && ref[part]) continue;
    throw invalid(`The owner has no metadata.${part}. Create it first, and pass the server's copy.`);
  }
  return markOf(ref);
}

export function markChild<C extends KubeObject>(family: Family, owner: KubeObject, child: C): C {
  const mark = markFor(family, owner);
  assertObject(child, 'child');
  if (!family.kinds.some((kind) => mayBe(child, kind))) {
    throw invalid(`The child is ${kindOf(child)}, so nothing would ever delete it. Add that to \`kinds\`.`);
  }
  if (wouldDeadlock(family, mark, child)) {
    throw invalid(
      `${describeRef(mark)} cannot own itself or its own namespace: each would wait for the other to go. ` +
        'Leave that object unmarked.',
    );
  }
  const rival = rivalOf(child, mark);
  if (rival) {
    throw new Fault(
      'INVALID_MARK',
      `${describeRef(mark)} cannot mark a child that belongs to ${rival}. To hand it over, first remove its ` +
        'kube-finalizers/ labels and annotation.',
    );
  }
  return withMark(clone(child), mark);
}

function wouldDeadlock(family: Family, mark: Mark, child: KubeObject): boolean {
  const { namespace, name, uid } = child.metadata ?? {};
  if (uid === mark.uid) return true;
  if (!child.kind || !name) return false;
  if (mayBe(child, { apiVersion: 'v1', kind: 'Namespace' }) && name === mark.namespace) return true;
  return mayBe(child, family.owner) && name === mark.name && (namespace ?? '') === (mark.namespace ?? '');
}

function assertObject(object: unknown, role: string): void {
  const problem = shapeProblem(object);
  if (problem) throw invalid(`The ${role} is unusable. ${problem}`);
}

function kindOf({ apiVersion, kind }: KubeObject): string {
  return `kind ${quote(kind)} in ${quote(apiVersion)}`;
}

function invalid(message: string): Fault {
  return new Fault('INVALID_OBJECT', message);
}
