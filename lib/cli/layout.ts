// Text for eyes. A `width` is the terminal's, or Infinity for a pipe, where each row stays on one line.
import { printable } from '../base/text';

export interface Branch {
  text: string;
  children?: readonly Branch[];
}

/** Something to do, and the commands that do it. */
export interface Step {
  advice: string;
  commands: string[];
  /** It comes before every other step: it protects data. */
  first?: true;
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]/gu;
/** However deep a tree is, its text keeps this much room. */
const MIN_TEXT_WIDTH = 24;

/** The time since a timestamp, in its two largest units. */
export function age(timestamp: string | number, now = Date.now()): string {
  let left = Math.max(0, Math.floor((now - new Date(timestamp).getTime()) / 1000));
  let text = '';
  for (const [unit, size] of UNITS) {
    const count = Math.floor(left / size);
    left %= size;
    if (text) return count > 0 ? `${text}${count}${unit}` : text;
    if (count > 0) text = `${count}${unit}`;
  }
  return text || '0s';
}

/** `1 object`, `2 objects`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** How many columns of a terminal the text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return Array.from(text.replace(/\p{M}/gu, '').replace(DOUBLE_WIDTH, '..')).length;
}

export function fits(lines: readonly string[], width: number): boolean {
  return lines.every((line) => widthOf(line) <= width);
}

/** Breaks text between words, and within a word only if that is longer than a line. */
export function wrap(text: string, width: number, first = '', rest = ' '.repeat(first.length)): string[] {
  const room = Math.max(MIN_TEXT_WIDTH, width - Math.max(first.length, rest.length));
  const clean = printable(text);
  if (widthOf(clean) <= room) return [first + clean];
  const words = clean
    .split(/ +/)
    .flatMap((word) => (widthOf(word) > room ? fill(Array.from(word), '', room) : word));
  return fill(words, ' ', room).map((line, at) => (at === 0 ? first : rest) + line);
}

/** A command to paste. Its lines end in a backslash, and no word of it is ever split. */
export function wrapCommand(command: string, width: number, indent = '    '): string[] {
  if (widthOf(indent + command) <= width) return [indent + command];
  if (command.startsWith('# ')) return wrap(command.slice(2), width, `${indent}# `, `${indent}# `);
  // A flag stays beside its value.
  const words = command.match(/(?:--?[\w-]+ (?!-))?(?:'[^']*'|\\.|[^ '])+/g) ?? [];
  const lines = fill(words, ' ', width - indent.length - 4);
  return lines.map(
    (line, at) => `${indent}${at > 0 ? '  ' : ''}${line}${at < lines.length - 1 ? ' \\' : ''}`,
  );
}

export function stepLines({ advice, commands }: Step, width: number): string[] {
  return [...wrap(advice, width, '- '), ...commands.flatMap((command) => wrapCommand(command, width))];
}

/** `Label:   text`, with the text's later lines under its first. */
export function labelled(rows: readonly (readonly [string, string])[], width: number): string[] {
  const indent = Math.max(...rows.map(([label]) => label.length)) + 3;
  return rows.flatMap(([label, text]) => wrap(text, width, (label && `${label}:`).padEnd(indent)));
}

/** Aligned columns, as kubectl prints them. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, widthOf(cell))));
  return cells.map((row) =>
    row
      .map((cell, at) => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell)))
      .join('   ')
      .trimEnd(),
  );
}

/** The lines of each row of a table. The longest rows leave the columns and wrap, until the others fit. */
export function fitted(rows: readonly (readonly string[])[], width: number): string[][] {
  const alone = rows.map((row) => widthOf(row.join('   ')));
  for (let limit = width; ; limit--) {
    const inColumns = (at: number): boolean => (alone[at] ?? 0) <= limit;
    const lines = table(rows.map((row, at) => (inColumns(at) ? row : [])));
    if (fits(lines, width))
      return rows.map((row, at) => (inColumns(at) ? [lines[at] ?? ''] : wrap(row.join('   '), width)));
  }
}

export function tree(root: Branch, width: number): string[] {
  const lines: string[] = [];
  const add = ({ text, children = [] }: Branch, first: string, rest: string): void => {
    lines.push(...wrap(text, width, first, rest + (children.length > 0 ? '│ ' : '  ')));
    children.forEach((child, index) => {
      const last = index === children.length - 1;
      add(child, rest + (last ? '└─ ' : '├─ '), rest + (last ? '   ' : '│  '));
    });
  };
  add(root, '', '');
  return lines;
}

function fill(parts: readonly string[], separator: string, room: number): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const joined = `${lines.at(-1) ?? ''}${separator}${part}`;
    if (lines.length > 0 && widthOf(joined) <= room) lines[lines.length - 1] = joined;
    else lines.push(part);
  }
  return lines;
}
