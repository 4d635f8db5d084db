// All output passes through here, so that no text from a cluster or a file can drive the terminal.
import { createInterface } from 'node:readline';
import { isFault } from '../base/fault';
import { messageOf } from '../base/describe-error';
import { printable, publicText } from '../base/text';

// JSON.stringify escapes only the controls below U+0020.
const RAW_IN_JSON = /[\u007f-\u009f\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Results, on standard output. */
export function print(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${safeJson(value)}\n`);
}

/** JSON that parses to the true value, and holds no raw control character but the line feed. */
export function safeJson(value: unknown): string {
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, 2).replace(RAW_IN_JSON, escape);
}

/** A warning, an error or a hint, on standard error. */
export function tell(line: string, written?: () => void): void {
  process.stderr.write(`${printable(line)}\n`, written);
}

/** Overwrites the progress line; the empty string clears it. Only a terminal gets one. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY && process.env.TERM !== 'dumb') process.stderr.write(`\r\x1b[K${printable(text)}`);
}

/** True only for an explicit yes. Input that ends is a no. */
export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  try {
    for await (const answer of lines) return /^y(es)?$/i.test(answer.trim());
    process.stderr.write('\n');
    return false;
  } finally {
    process.stdin.destroy();
  }
}

/** One line for the user. The library's advice to programmers becomes the flag that does the same. */
export function describeError(err: unknown): string {
  if (!isFault(err)) return `Unexpected failure: ${publicText(messageOf(err))}`;
  return err.message
    .replace('`timeoutMs` in connect()', '--request-timeout')
    .replace(/ Raise `maxReplyBytes`.*/, '')
    .replace(/^connect: /, 'In the kubeconfig, ');
}
