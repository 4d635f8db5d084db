import { toFault } from '../base/fault';
import type { KubeObject, Resource } from '../base/object';
import { forEachBounded } from '../base/pool';
import { some } from '../base/text';
import { listPages } from '../cluster/list';
import type { ScopeFlags } from './arguments';
import type { Gap, Kind } from './catalog';
import { typeName } from './kinds';
import type { Found, Session } from './session';
import { describeError, showProgress, tell } from './terminal';
import { trim } from './trim';
import { atReadableVersion } from './versions';

const KINDS_AT_ONCE = 8;

export interface ScanOptions {
  /** Default: every namespace. */
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  /** Whether `keep` sees whole objects. Either way, only metadata is kept. */
  whole?: boolean;
  keep?: (object: KubeObject, kind: Resource) => boolean;
}

interface Scan {
  found: Found[];
  gaps: Gap[];
  /** How many objects were seen, kept or not. */
  listed: number;
}

/** What `-n`, `-A` and `-l` ask for. */
export function listOptions({ namespace }: Session, { allNamespaces, selector }: ScopeFlags): ScanOptions {
  return { namespace: allNamespaces ? undefined : namespace, labelSelector: selector };
}

/** Lists the kinds, and keeps the objects that pass. A kind that fails becomes a gap. */
export async function scan(session: Session, kinds: readonly Kind[], options: ScanOptions): Promise<Scan> {
  const { namespace, labelSelector, whole, keep = () => true } = options;
  const parts = kinds.map((kind) => ({ kind, found: [] as Found[], gaps: [] as Gap[] }));
  let [done, objects] = [0, 0];
  const progress = (): void => showProgress(`Scanned ${done} of ${kinds.length} kinds, ${objects} objects`);
  progress();
  await forEachBounded(parts, KINDS_AT_ONCE, async ({ kind: preferred, found, gaps }) => {
    try {
      await atReadableVersion(session, preferred, async (kind) => {
        for await (const { items } of listPages(session.api, kind, {
          namespace,
          labelSelector,
          metadataOnly: !whole,
        })) {
          for (const object of items) if (keep(object, kind)) found.push({ kind, object: trim(object) });
          objects += items.length;
          progress();
        }
      });
    } catch (err) {
      gaps.push(gapFor(preferred, err));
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
    listed: objects,
  };
}

export function gapFor({ apiVersion, kind }: Resource, err: unknown): Gap {
  return {
    apiVersion,
    kind,
    code: toFault(err).code,
    message: describeError(err, `read ${typeName({ apiVersion, kind })}`),
  };
}

/** The server's 400 says only "refused", and a selector is the one part of a list that the user typed. */
export function explainGap({ code, message }: Gap, selector: string | undefined): string {
  if (!selector || code !== 'REJECTED') return message;
  return `The server refused the selector ${JSON.stringify(selector)}. Write it like app=shop,tier!=db.`;
}

/** A user with few rights is refused dozens of kinds, so those share a line. */
export function warnOf(gaps: readonly Gap[]): void {
  const refused = gaps.filter(({ code, kind }) => code === 'FORBIDDEN' && kind);
  const folded = refused.length > 3 ? refused : [];
  for (const gap of gaps) if (!folded.includes(gap)) tell(`warning: ${gap.message}`);
  if (folded.length > 0)
    tell(
      `warning: You may not list ${folded.length} kinds (403): ${some(folded.map(typeOf))}. "-o json" names them all.`,
    );
}

/** One line for all the look-ups that failed and only cost detail. Many that a search passed over are only counted. */
export function noteUnchecked(unchecked: readonly Gap[], passedOver: readonly Gap[] = []): void {
  if (unchecked.length === 0) return;
  const why = unchecked.every(({ code }) => code === 'FORBIDDEN')
    ? 'you lack rights on'
    : 'look-ups failed for';
  // Kubernetes' own kinds are known without their long groups.
  const folded = passedOver.length > 3 ? passedOver : [];
  const types = unchecked
    .filter((gap) => !folded.includes(gap))
    .map((gap) => typeOf(gap).replace(/\..*\.k8s\.io$/, ''));
  const all = [some(types, 16), folded.length > 0 && `${folded.length} kinds that may hold dependents`];
  tell(`note: Some detail is missing, because ${why} ${all.filter(Boolean).join(', and ')}.`);
}

function typeOf({ apiVersion, kind = '' }: Gap): string {
  return typeName({ apiVersion, kind });
}
