// Registries and wrappers are recognised by registered symbols, so that one is also known after `{ ...finalizers }`,
// and when it comes from another copy of this package.
export const REGISTRY = Symbol.for('kube-finalizers.registry.v1');
export const WRAPPER = Symbol.for('kube-finalizers.wrapper.v1');

/** A registry, its `finalize` and a wrapper all look like handlers, but are none. */
export function isRegistryOrWrapper(value: object): boolean {
  return REGISTRY in value || WRAPPER in value || ('register' in value && 'retire' in value);
}
