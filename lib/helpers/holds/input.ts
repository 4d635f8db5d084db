// Checks what `hold` and `finalize` are given, before anything is written.
import * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { describeRef, groupOf, type ObjectRef, type Resource } from '../../base/object';
import { parseOptions } from '../../base/validate';
import { pathSegment } from '../../cluster/api';
import { invalid, mayBe } from '../arguments';
import { idOf, type Need, needSchema, without } from './needs';
import { covers, type Scope } from './scope';

/** The owner's record lists them all, beside the ones before, and the server allows 256 KiB of annotations. */
const MAX_NEEDS = 1000;

const argumentsSchema = z.object({
  needs: z.array(needSchema, 'must be a list of { apiVersion, kind, namespace, name }'),
});

/** The needs in the API versions of `kinds`, each once, and by default in the owner's namespace. */
export function parseNeeds(kinds: readonly Resource[], owner: ObjectRef, given: unknown): Need[] {
  if (Array.isArray(given) && given.length > MAX_NEEDS) {
    throw new Fault(
      'TOO_MANY_HOLDS',
      `Cannot hold ${given.length} objects for ${describeRef(owner)}: the limit is ${MAX_NEEDS}. Hold only what ` +
        'its cleanup needs.',
    );
  }
  const { needs } = parseOptions(argumentsSchema, { needs: given }, 'hold');
  const parsed = needs.map((need): Need => {
    const kind = kinds.find((listed) => mayBe(need, listed));
    if (!kind) {
      throw invalid(
        `Cannot hold ${describeRef(need)}: kind ${need.kind} in ${need.apiVersion} is not in \`kinds\`, so no ` +
          'sweep would free it. Add it there.',
      );
    }
    const namespace = need.namespace === '' ? owner.namespace : (need.namespace ?? owner.namespace);
    return {
      ...kind,
      namespace: namespace && pathSegment(namespace, 'namespace'),
      name: pathSegment(need.name, 'name'),
    };
  });
  return without(parsed, []);
}

/** Gives each need the one address that its kind's scope allows. Throws if a hold on it could never end. */
export async function locateNeeds(
  scope: Scope,
  owner: ObjectRef,
  needs: readonly Need[],
  signal: AbortSignal | undefined,
): Promise<Need[]> {
  if (!covers(scope, owner.namespace)) throw outside(`for ${describeRef(owner)}`);
  const located: Need[] = [];
  for (const given of needs) {
    const { namespaced } = await scope.api.transport.serve(given, signal);
    if (namespaced && !given.namespace)
      throw invalid(`Cannot hold ${describeRef(given)}: its kind is namespaced. Give its \`namespace\`.`);
    const need = namespaced ? given : { ...given, namespace: undefined };
    if (!covers(scope, need.namespace)) throw outside(describeRef(need));
    const isNamespace = need.kind === 'Namespace' && groupOf(need.apiVersion) === '';
    if (idOf(need) === idOf(owner) || (isNamespace && need.name === owner.namespace)) {
      throw invalid(
        `${describeRef(owner)} cannot hold itself or its own namespace: each would wait for the other to go. ` +
          `Leave ${describeRef(need)} out.`,
      );
    }
    located.push(need);
  }
  return without(located, []);
}

function outside(what: string): Fault {
  return invalid(
    `Cannot hold ${what}: its namespace is not in \`namespaces\`, so no sweep would see the hold. Add it there.`,
  );
}
