import type { Api } from './api';

const byClient = new WeakMap<Api, Map<object, string>>();

/**
 * The repairs of passed deletes that are under way on this client, each with its object's uid. Such an object
 * is gone, but its cleanup still needs what it held.
 */
export function repairsOn(api: Api): Map<object, string> {
  let repairs = byClient.get(api);
  if (!repairs) byClient.set(api, (repairs = new Map<object, string>()));
  return repairs;
}
