// All output passes through here, so that no text from a cluster or a file can drive the terminal.
import { createInterface } from 'node:readline';
import { isFault } from '../base/fault';
import { messageOf } from '../base/describe-error';
import { printable, publicText } from '../base/text';
import { wrap, wrapCommand } from './layout';

// JSON.stringify escapes only the controls below U+0020.
const RAW_IN_JSON = /[\u007f-\u009f\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Results, on standard output. */
export function print(lines: readonly string[]): void {
  process.stdout.write(joined(lines));
}

function joined(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

export function printJson(value: unknown): void {
  process.stdout.write(`${safeJson(value)}\n`);
}

/** JSON that parses to the true value, and holds no raw control character but the line feed. */
export function safeJson(value: unknown): string {
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, 2).replace(RAW_IN_JSON, escape);
}

/** Lines that are laid out already, on standard error. */
export function printAside(lines: readonly string[], written?: () => void): void {
  process.stderr.write(joined(lines), written);
}

/** A warning, an error or a hint, on standard error, and the commands that go with it. */
export function tell(text: string, commands: readonly string[] = [], written?: () => void): void {
  const width = columns(process.stderr);
  printAside(
    [...wrap(text, width, '', '  '), ...commands.flatMap((line) => wrapCommand(line, width))],
    written,
  );
}

/** The width to lay text out for. A pipe has none, so that grep sees whole rows, unless COLUMNS is set. */
export function columns(stream: NodeJS.WriteStream = process.stdout): number {
  const width = Number(process.env.COLUMNS) || (stream.isTTY ? stream.columns : 0);
  return width > 0 ? width : Infinity;
}

/** Overwrites the progress line; the empty string clears it. Only a terminal gets one. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
  // A line that wraps cannot be overwritten.
  process.stderr.write(`\r\x1b[K${printable(text).slice(0, columns(process.stderr) - 1)}`);
}

/** The line that the user types, trimmed. Empty if the input ends. */
export async function ask(prompt: string): Promise<string> {
  process.stderr.write(`${wrap(prompt, columns(process.stderr)).join('\n')} `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  try {
    for await (const answer of lines) return answer.trim();
    process.stderr.write('\n');
    return '';
  } finally {
    process.stdin.destroy();
  }
}

/** One line for the user. Where the library's advice is for programmers, the command gives its own. */
export function describeError(err: unknown, action = 'finish a request'): string {
  if (!isFault(err)) return `Unexpected failure: ${publicText(messageOf(err))}`;
  if (err.code === 'TIMEOUT')
    return `Could not ${action}: no answer came in time. Check the API server and its webhooks, or raise --request-timeout.`;
  if (err.code === 'REPLY_TOO_LARGE') return `Could not ${action}: the reply is too large to read.`;
  return err.message;
}
