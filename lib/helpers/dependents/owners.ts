import { type Fault, toFault } from '../../base/fault';
import { addressOf, type Mark } from './marks';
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
  { api, owner }: Settings,
  signal: AbortSignal | undefined,
  onFault: (fault: Fault) => void,
): (mark: Mark) => Promise<OwnerState> {
  const lookups = new Map<string, Lookup>();

  async function ask({ namespace, name }: Mark): Promise<OwnerState> {
    try {
      const found = await api.get({ ...owner, namespace, name }, { metadataOnly: true, signal });
      return found ? { state: 'exists', uid: found.metadata?.uid } : { state: 'missing' };
    } catch (err) {
      onFault(toFault(err));
      return { state: 'unknown' };
    }
  }

  return (mark) => {
    const known = lookups.get(addressOf(mark));
    if (known && performance.now() < known.expiresAt) return known.answer;
    const lookup: Lookup = {
      expiresAt: Infinity,
      answer: ask(mark).then((answer) => {
        // The other answers keep the child, so they do no harm when stale.
        if (answer.state === 'missing') lookup.expiresAt = performance.now() + FRESH_MS;
        return answer;
      }),
    };
    lookups.set(addressOf(mark), lookup);
    return lookup.answer;
  };
}
