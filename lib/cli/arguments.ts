import { InvalidArgumentError } from 'commander';
import { MAX_TIMER_MS } from '../base/time';

/** What every command is given. */
export interface Flags {
  /** The command as the user typed it: `kube-finalizers` or `kubectl finalizers`. */
  program: string;
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  as?: string;
  asGroup?: string[];
  requestTimeout?: number;
}

/** Which objects `stuck` and `remove --all` look at. */
export interface ScopeFlags {
  allNamespaces?: boolean;
  selector?: string;
}

export interface Target {
  type: string;
  name: string;
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** One object, as `type/name` or `type name`. Undefined for anything else. */
export function parseTarget(words: readonly string[]): Target | undefined {
  const [type, name, ...rest] = words.flatMap((word) => word.split('/'));
  return type && name && rest.length === 0 ? { type, name } : undefined;
}

/** Types from `pvc,buckets` or `pvc buckets`. */
export function parseTypes(words: readonly string[]): string[] {
  return words.flatMap((list) => list.split(',')).filter(Boolean);
}

/** Milliseconds from `30`, `30s` or `1m30s`. As for kubectl, 0 means no limit. */
export function parseTimeout(text: string): number {
  const ms = sumOfParts(/^\d+$/.test(text) ? `${text}s` : text, /(\d+(?:\.\d+)?)(ms|s|m|h)/gy);
  if (ms === undefined) throw new InvalidArgumentError('Write it like 30s or 2m.');
  return Math.min(Math.ceil(ms) || Infinity, MAX_TIMER_MS);
}

/** Milliseconds from an age as `stuck` prints one, such as `10m` or `2d3h`. A bare 10 could mean any unit. */
export function parseAge(text: string): number {
  const ms = text === '0' ? 0 : sumOfParts(text, /(\d+(?:\.\d+)?)([smhd])/gy);
  if (ms === undefined) throw new InvalidArgumentError('Write it like 10m, 2h or 7d.');
  return ms;
}

function sumOfParts(text: string, part: RegExp): number | undefined {
  let total = 0;
  const rest = text.replace(part, (_, amount: string, unit: string) => {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
    return '';
  });
  return rest || !text ? undefined : total;
}
