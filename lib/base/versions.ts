// A process may hold two copies of this package, as after jest.resetModules(). Copies of one version share what
// they must. Where two versions meet, they refuse each other, because a misunderstanding could reorder a cleanup.
import { Fault } from './fault';

export const VERSION = '0.4.0';

/** A value that only this version can get at. Whatever another version calls on it throws. */
export interface Sealed<V> {
  readonly [VERSION]?: V;
}

export function seal<V>(value: V): Sealed<V> {
  const handler: ProxyHandler<object> = { get: (_target, name) => (name === VERSION ? value : refuse) };
  return new Proxy(refuse, handler);
}

/** Throws if another version has sealed it. */
export function unseal<V>(sealed: Sealed<V>): V {
  const value = sealed[VERSION];
  return typeof value === 'object' && value !== null ? value : refuse();
}

/** One value for the whole process, whichever copy of the package asks. */
export function processWide<V>(name: string, make: () => V): V {
  const globals = globalThis as Record<symbol, V | undefined>;
  return (globals[Symbol.for(`kube-finalizers.${name}`)] ??= make());
}

function refuse(): never {
  const fix = 'Install only one: `npm ls kube-finalizers` shows who needs each';
  const problem = `kube-finalizers ${VERSION} cannot share a loop or a wrapper with another version of it`;
  throw new Fault('INVALID_OPTION', `${problem}. ${fix}.`);
}
