import { InvalidArgumentError } from 'commander';
import { MAX_TIMER_MS } from '../base/time';

/** What every command is given. */
export interface Flags {
  /** The command as the user typed it: `kube-finalizers` or `kubectl finalizers`. */
  program: string;
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  requestTimeout?: number;
  output?: 'json';
}

export interface Target {
  type: string;
  name: string;
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** One object, as `type/name` or `type name`. Undefined for anything else. */
export function parseTarget(words: readonly string[]): Target | undefined {
  const [type, name, ...rest] = words.flatMap((word) => word.split('/'));
  return type && name && rest.length === 0 ? { type, name } : undefined;
}

/** Milliseconds from `30`, `30s` or `1m30s`. As for kubectl, 0 means no limit. */
export function parseTimeout(text: string): number {
  const spelt = /^\d+$/.test(text) ? `${text}s` : text;
  let total = 0;
  const rest = spelt.replace(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy, (_, amount: string, unit: string) => {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
    return '';
  });
  if (rest || !text) throw new InvalidArgumentError('Write it like 30s or 2m.');
  return Math.min(Math.ceil(total) || Infinity, MAX_TIMER_MS);
}

/** One word for a POSIX shell. Some kinds allow any character in a name, and people paste what we print. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
