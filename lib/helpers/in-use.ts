import { Fault } from '../base/fault';
import { isRecord } from '../base/json';
import { describeRef, type KubeObject } from '../base/object';
import { quote } from '../base/text';
import type { Handler, HandlerContext } from '../registry/types';
import { firstFew } from './names';

/**
 * A handler that holds its key while `findUsers` finds anything but the object itself, and names the first
 * few. If `findUsers` throws, or gives anything but a list of objects, the key stays.
 *
 * @example
 * finalizers.register('storage.example.com/in-use', whileInUse((bucket) => backupsOf(bucket)));
 */
export function whileInUse<T>(
  findUsers: (object: T, context: HandlerContext) => Promise<readonly KubeObject[]> | readonly KubeObject[],
): Handler<T> {
  if (typeof findUsers !== 'function') {
    throw new Fault('INVALID_HANDLER', `whileInUse: findUsers must be a function, not ${quote(findUsers)}.`);
  }
  return async (object, context) => {
    const uid = (object as KubeObject).metadata?.uid;
    const users = asObjects(await findUsers(object, context));
    // An object that refers to itself would wait for ever.
    const names = users.filter((user) => !uid || user.metadata?.uid !== uid).map(nameOf);
    return names.length > 0 ? { requeue: true, message: `in use by ${firstFew(names)}` } : undefined;
  };
}

function asObjects(found: unknown): KubeObject[] {
  if (Array.isArray(found) && found.every(isRecord)) return found;
  // This message is shown on the object, and a text may be the body of a reply.
  const other = typeof found === 'string' ? 'a string' : quote(found);
  throw new Fault(
    'INVALID_ANSWER',
    `findUsers gave ${Array.isArray(found) ? 'a list with something other than objects' : other}. ` +
      "Return a list of objects, such as a reply's `items`, or [] if there are no users.",
  );
}

// Items of client-node's lists have no kind.
function nameOf({ kind = '', metadata }: KubeObject): string {
  return describeRef({
    kind,
    namespace: metadata?.namespace,
    name: metadata?.name ?? '(unnamed)',
  }).trimStart();
}
