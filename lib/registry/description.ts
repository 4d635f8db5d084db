// Registries and wrappers are known by registered symbols, not by identity, so that one from a second
// installed copy of this package is recognised, and a registry also after `{ ...finalizers }`.
import type { RegistryDescription } from '../base/context';

const REGISTRY = Symbol.for('kube-finalizers.registry.v1');
export const WRAPPER = Symbol.for('kube-finalizers.wrapper.v1');

const PAUSES = Symbol.for('kube-finalizers.any-pause.v1');
const shared = globalThis as { [PAUSES]?: true };

export type Describe = () => RegistryDescription;

export function markAsRegistry<F extends { finalize: object }>(finalizers: F, describe: Describe): F {
  if (describe().pause) shared[PAUSES] = true;
  Object.defineProperty(finalizers.finalize, REGISTRY, { value: describe });
  return Object.assign(finalizers, { [REGISTRY]: describe });
}

/** A program in which no registry has `pause` is spared the search for one behind decorators. */
export function anyRegistryPauses(): boolean {
  return shared[PAUSES] === true;
}

/** Undefined for a hand-made mock, and for a decorator that copies nothing. */
export function describerOf(finalizers: { finalize: object }): Describe | undefined {
  const on = (value: object): Describe | undefined => (value as { [REGISTRY]?: Describe })[REGISTRY];
  return on(finalizers.finalize) ?? on(finalizers);
}

/** False if nothing stands between a call of `finalize` and the registry. */
export function isDecorated({ finalize }: { finalize: object }): boolean {
  return !(REGISTRY in finalize);
}

/** A registry, its `finalize` and a wrapper all look like handlers, but are none. */
export function isRegistryOrWrapper(value: object): boolean {
  return REGISTRY in value || WRAPPER in value || ('register' in value && 'retire' in value);
}
