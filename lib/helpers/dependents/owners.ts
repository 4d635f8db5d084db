import { Fault, toFault } from '../../base/fault';
import { describeRef, type ObjectRef } from '../../base/object';
import { cut } from '../../base/text';
import type { Child } from './children';
import { addressOf } from './marks';
import type { Settings } from './settings';

/** How long "no such owner" is believed. Only an owner with thousands of children outlasts it. */
const FRESH_MS = 10_000;

export type OwnerState =
  { state: 'exists'; uid: string | undefined } | { state: 'missing' } | { state: 'unknown' };

interface Lookup {
  answer: Promise<OwnerState>;
  expiresAt: number;
}

/** Asks the server who lives at a mark's address. One owner's children share a request, and its fault. */
export function ownerFinder(
  { ownersCluster, owner }: Settings,
  signal: AbortSignal | undefined,
  onFault: (fault: Fault) => void,
): (child: Child) => Promise<OwnerState> {
  const lookups = new Map<string, Lookup>();

  async function ask({ ref, mark: { namespace, name } }: Child): Promise<OwnerState> {
    try {
      const found = await ownersCluster.api.get(
        { ...owner, namespace, name },
        { metadataOnly: true, signal },
      );
      return found ? { state: 'exists', uid: found.metadata?.uid } : { state: 'missing' };
    } catch (err) {
      onFault(naming(ref, toFault(err)));
      return { state: 'unknown' };
    }
  }

  return (child) => {
    const address = addressOf(child.mark);
    const known = lookups.get(address);
    if (known && performance.now() < known.expiresAt) return known.answer;
    const lookup: Lookup = {
      expiresAt: Infinity,
      answer: ask(child).then((answer) => {
        // The other answers keep the child, so they do no harm when stale.
        if (answer.state === 'missing') lookup.expiresAt = performance.now() + FRESH_MS;
        return answer;
      }),
    };
    lookups.set(address, lookup);
    return lookup.answer;
  };
}

/** The address came from the child's mark, which may be the real fault. So the error says where that mark is. */
function naming(child: ObjectRef, fault: Fault): Fault {
  const { code, message, cause, retryAfterMs, details } = fault;
  if (code === 'ABORTED') return fault;
  const text = `Kept ${describeRef(child)}, and any other child of the owner that it names. ${cut(message, 1000)}`;
  return new Fault(code, text, { cause, retryAfterMs, details });
}
