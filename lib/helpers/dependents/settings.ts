import { ignoreRejection } from '../../base/callback';
import { outlineOf } from '../../base/describe-error';
import { Fault } from '../../base/fault';
import { describeRef, type KubeObject, refTo, type Resource } from '../../base/object';
import { quote } from '../../base/text';
import type { Api } from '../../cluster/api';
import type { OwnKeys } from './keys';
import type { OwnersCluster } from './owners-cluster';

export interface ChildKind extends Resource {
  optional?: boolean | undefined;
}

/** The checked options of one `createDependents`, and what `register` has told it. */
export interface Settings {
  /** The children's cluster. */
  api: Api;
  ownersCluster: OwnersCluster;
  keys: OwnKeys;
  owner: Resource;
  kinds: readonly ChildKind[];
  namespaces?: readonly string[] | undefined;
  retain?: ((owner: KubeObject) => unknown) | undefined;
}

/** Whether this owner's children are to outlive it. Anything but a plain yes or no throws RETAIN_FAILED. */
export function retains({ retain, owner: kind }: Settings, owner: KubeObject): boolean {
  if (!retain) return false;
  const failed = (problem: string, context?: { cause: unknown }): Fault =>
    new Fault(
      'RETAIN_FAILED',
      `\`retain\` must return true or false for ${describeRef(refTo(kind, owner))}, but it ${problem}`,
      context,
    );
  let answer: unknown;
  try {
    answer = retain(owner);
  } catch (cause) {
    throw failed(`threw: ${outlineOf(cause)}.`, { cause });
  }
  if (typeof answer === 'boolean') return answer;
  ignoreRejection(answer);
  // A string or a number is likely to be a field of the owner, so it is not shown.
  const shown =
    typeof answer === 'string' || typeof answer === 'number' ? `a ${typeof answer}` : quote(answer);
  throw failed(`gave ${shown}. Make it a comparison, and not async.`);
}
