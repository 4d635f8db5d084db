import { createFinalizers } from 'kube-finalizers';

export const KEYS = ['storage.example.com/bucket', 'dns.example.com/record', 'billing.example.com/account'];

export function registryOf(
  client,
  { keys = KEYS, handler = () => {}, optionsFor = () => ({}), ...options } = {},
) {
  const finalizers = createFinalizers({ client, ...options });
  keys.forEach((key, index) => finalizers.register(key, handler, optionsFor(index)));
  return finalizers;
}

/** `finalize`, which must end in this state: a benchmark of failing calls would measure nothing. */
export async function finalizeTo(state, finalizers, object) {
  const result = await finalizers.finalize(object);
  if (result.state !== state || result.err)
    throw result.err ?? new Error(`expected ${state}, got ${result.state}`);
  return result.object;
}
