import { BoundedMap } from '../../base/bounded-map';
import { describeRef, type ObjectRef } from '../../base/object';
import { cut, printable } from '../../base/text';
import { holdersAnnotation } from '../../reporting/holds';
import { type Need, needsAnnotation } from './needs';

/**
 * Process warnings for what does not fail a call. Each names only the first object with its problem, since one
 * tool can affect every object, again and again.
 */
export class Warnings {
  private readonly given = new BoundedMap<string, true>();

  constructor(private readonly key: string) {}

  /** `problem` ends the sentence "The annotation …". */
  rebuilt(object: ObjectRef | Need, problem: string): void {
    this.once(
      'KUBE_FINALIZERS_HOLD_REBUILT',
      problem,
      `The annotation ${holdersAnnotation(this.key)} of ${describeRef(object)} ${problem}. The owners' own ` +
        'records were used instead. Look for a tool that replaces, copies or restores annotations. Other ' +
        'objects with this problem are mended without a warning.',
    );
  }

  ignored(owner: ObjectRef, need: Need): void {
    this.once(
      'KUBE_FINALIZERS_HOLD_IGNORED',
      cut(`${need.kind} ${need.namespace ?? ''}`),
      `The annotation ${needsAnnotation(this.key)} of ${describeRef(owner)} names ${cut(describeRef(need))}, ` +
        'which is not an object within `kinds` and `namespaces`, so it was left alone. If such objects were held ' +
        'under earlier options, free them with releaseKeys.',
    );
  }

  podHeld(owner: ObjectRef, pod: Need): void {
    this.once(
      'KUBE_FINALIZERS_POD_HELD',
      '',
      `${describeRef(owner)} holds ${describeRef(pod)} in its own namespace. From Kubernetes 1.33, a deleted ` +
        'namespace deletes nothing else until its Pods are gone, so each would wait for the other. Delete the ' +
        'owner before its namespace, or hold something other than a Pod.',
    );
  }

  private once(code: string, subject: string, text: string): void {
    if (this.given.has(`${code} ${subject}`)) return;
    this.given.set(`${code} ${subject}`, true);
    process.emitWarning(printable(text), { code });
  }
}
