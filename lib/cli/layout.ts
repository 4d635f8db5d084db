import { printable } from '../base/text';

export interface Branch {
  text: string;
  children?: readonly Branch[];
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** The time since a timestamp, in its two largest units. A Pod's lies ahead during its grace period. */
export function age(timestamp: string, now = Date.now()): string {
  let left = Math.max(0, Math.floor((now - Date.parse(timestamp)) / 1000));
  let text = '';
  for (const [unit, size] of UNITS) {
    const count = Math.floor(left / size);
    left %= size;
    if (text) return count > 0 ? `${text}${count}${unit}` : text;
    if (count > 0) text = `${count}${unit}`;
  }
  return text || '0s';
}

/** Aligned columns, as kubectl prints them. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('   ')
      .trimEnd(),
  );
}

export function tree({ text, children = [] }: Branch): string[] {
  const below = children.flatMap((child, index) => {
    const [first, rest] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return tree(child).map((line, at) => (at === 0 ? first : rest) + line);
  });
  return [text, ...below];
}
