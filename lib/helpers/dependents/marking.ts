// The calls that make no request: `mark`, `unmark` and `ownerOf`.
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { clone } from '../../base/json';
import { describeRef, groupOf, type KubeObject, refTo, type Resource } from '../../base/object';
import { quote } from '../../base/text';
import { assertObject, invalid, kindOf, mayBe, ownerRef } from '../arguments';
import { childLabelOf, isCopy } from './child-label';
import { type Mark, markOf, readMark, rivalOf, withMark, withoutMark } from './marks';
import { retains, type Settings } from './settings';

const MAX_GENERATED_LENGTH = 63;
const SUFFIX_LENGTH = 5;
/** No vowels, so that no words arise. */
const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';

/** The mark of this owner's children. */
export function markFor(settings: Settings, owner: KubeObject): Mark {
  return markOf(ownerRef(settings.owner, owner, 'createDependents'));
}

export function markChild<C extends KubeObject>(settings: Settings, owner: KubeObject, child: C): C {
  const mark = markFor(settings, owner);
  assertObject(child, 'child');
  assertListed(settings, child);
  if (wouldDeadlock(settings, mark, child)) {
    throw invalid(
      `${describeRef(mark)} cannot own itself or its own namespace: each would wait for the other to go. ` +
        'Leave that object unmarked.',
    );
  }
  const kind = knownKind(settings, child);
  const rival = isCopy(child, kind) ? undefined : rivalOf(child, mark);
  if (rival) {
    throw new Fault(
      'INVALID_MARK',
      `${describeRef(mark)} cannot mark a child that belongs to ${rival}. To hand it over, first remove its ` +
        'kube-finalizers/ labels and annotation, as `unmark` does.',
    );
  }
  const named = withName(clone(child));
  if (retains(settings, owner)) return withoutMark(named);
  return withMark(named, mark, {
    childLabel: childLabelOf(named, kind),
    key: settings.keys.keyFor(owner),
    cluster: settings.ownersCluster.nameInMarks(),
  });
}

/** Only a mark that names its child can be told from a copy, so a `generateName` is completed as the server would. */
function withName<C extends KubeObject>(child: C): C {
  const { name, generateName } = child.metadata ?? {};
  if (name || !generateName || typeof generateName !== 'string') return child;
  const { randomInt } = builtin('crypto');
  const suffix = Array.from(
    { length: SUFFIX_LENGTH },
    () => SUFFIX_LETTERS[randomInt(SUFFIX_LETTERS.length)],
  );
  const prefix = generateName.slice(0, MAX_GENERATED_LENGTH - SUFFIX_LENGTH);
  return { ...child, metadata: { ...child.metadata, name: prefix + suffix.join('') } };
}

export function unmarkChild<C extends KubeObject>(child: C): C {
  assertObject(child, 'child');
  return withoutMark(clone(child));
}

/** Never throws: it is called on whatever a watch delivers. */
export function ownerOf(
  settings: Settings,
  child: KubeObject,
): { namespace?: string; name: string; uid: string } | undefined {
  try {
    const kind = settings.kinds.find((listed) => mayBe(child, listed) && !isCopy(child, listed));
    if (!kind) return undefined;
    const { group, kind: ownerKind, namespace, name, uid } = readMark(child, refTo(kind, child));
    if (group !== groupOf(settings.owner.apiVersion) || ownerKind !== settings.owner.kind) return undefined;
    return { ...(namespace && { namespace }), name, uid };
  } catch {
    return undefined;
  }
}

/** The child's entry in `kinds`, if the child says enough to tell which. */
function knownKind({ kinds }: Settings, child: KubeObject): Resource | undefined {
  const candidates = child.kind ? kinds.filter((kind) => mayBe(child, kind)) : [];
  return candidates.length === 1 ? candidates[0] : undefined;
}

function assertListed({ kinds, namespaces }: Settings, child: KubeObject): void {
  if (!kinds.some((kind) => mayBe(child, kind))) {
    throw invalid(`The child is ${kindOf(child)}, so nothing would ever delete it. Add that to \`kinds\`.`);
  }
  const namespace = child.metadata?.namespace;
  if (namespace && namespaces && !namespaces.includes(namespace)) {
    throw invalid(
      `The child is in namespace ${quote(namespace)}, so nothing would ever delete it. Add that to \`namespaces\`.`,
    );
  }
}

function wouldDeadlock(settings: Settings, mark: Mark, child: KubeObject): boolean {
  const { namespace, name, uid } = child.metadata ?? {};
  if (uid === mark.uid) return true;
  // In another cluster, the same name is another object.
  if (!child.kind || !name || !settings.ownersCluster.sharesNames()) return false;
  if (mayBe(child, { apiVersion: 'v1', kind: 'Namespace' }) && name === mark.namespace) return true;
  return mayBe(child, settings.owner) && name === mark.name && (namespace ?? '') === (mark.namespace ?? '');
}
