import { toFault } from '../base/fault';
import type { KubeObject } from '../base/object';
import { forEachBounded } from '../base/pool';
import { listMetadata } from '../cluster/list';
import type { Gap, Kind } from './catalog';
import { typeName } from './kinds';
import { some } from '../base/text';
import type { Found, Session } from './session';
import { describeError, showProgress, tell } from './terminal';

const KINDS_AT_ONCE = 8;

export interface Scan {
  found: Found[];
  gaps: Gap[];
}

/** Lists the kinds' metadata, and keeps the objects that pass. A kind that fails becomes a gap. */
export async function scan(
  { api }: Session,
  kinds: readonly Kind[],
  namespace: string | undefined,
  keep: (object: KubeObject) => boolean,
): Promise<Scan> {
  const parts = kinds.map((kind) => ({ kind, found: [] as Found[], gaps: [] as Gap[] }));
  let [done, objects] = [0, 0];
  const progress = (): void => showProgress(`Scanned ${done} of ${kinds.length} kinds, ${objects} objects`);
  progress();
  await forEachBounded(parts, KINDS_AT_ONCE, async ({ kind, found, gaps }) => {
    try {
      for await (const object of listMetadata(api, kind, { namespace })) {
        if (keep(object)) found.push({ kind, object });
        if (++objects % 500 === 0) progress();
      }
    } catch (err) {
      gaps.push(gapFor(kind, err));
    }
    done++;
    progress();
  });
  showProgress('');
  // One object can be served under two groups. The server's preferred group comes first.
  const seen = new Set<string>();
  const isNew = ({ object: { metadata } }: Found): boolean =>
    !metadata?.uid || (!seen.has(metadata.uid) && Boolean(seen.add(metadata.uid)));
  return {
    found: parts.flatMap(({ found }) => found).filter(isNew),
    gaps: parts.flatMap(({ gaps }) => gaps),
  };
}

export function gapFor({ apiVersion, kind }: { apiVersion: string; kind: string }, err: unknown): Gap {
  return { apiVersion, kind, code: toFault(err).code, message: describeError(err) };
}

/** A user with few rights is refused dozens of kinds, so those share a line. */
export function warnOf(gaps: readonly Gap[]): void {
  const refused = gaps.filter(({ code, kind }) => code === 'FORBIDDEN' && kind);
  const folded = refused.length > 3 ? refused : [];
  for (const gap of gaps) if (!folded.includes(gap)) tell(`warning: ${gap.message}`);
  if (folded.length === 0) return;
  const types = folded.map(({ apiVersion, kind = '' }) => typeName({ apiVersion, kind }));
  tell(`warning: You may not list ${types.length} kinds (403): ${some(types)}. "-o json" names them all.`);
}
