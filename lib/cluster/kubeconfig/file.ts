// Reads one of kubectl's YAML or JSON files. No message quotes the file, since any of it may be a secret.
import { readFileSync } from 'node:fs';
import type { Type, YAMLException } from 'js-yaml';
import type * as z from 'zod/mini';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';

/** The file's documents, or undefined if there is no such file. `noun` is like `kubeconfig`. */
export function readYamlFile(path: string, noun: string): unknown[] | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (err) {
    const { code = 'unknown error' } = err as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw new Fault('INVALID_OPTION', `Could not read the ${noun} ${path} (${code}). Name a readable file.`);
  }
  return parseFile(decode(bytes), path, noun);
}

/** The documents in YAML or JSON text. Its errors quote the text. */
export function parseYaml(source: string): unknown[] {
  const yaml = builtin('yaml');
  // As in kubectl, `<<` merges, a date is text, and a repeated field's last value counts.
  const { merge } = (yaml as unknown as { types: { merge: Type } }).types;
  return yaml.loadAll(source, null, { schema: yaml.CORE_SCHEMA.extend({ implicit: [merge] }), json: true });
}

/** Names the field that is wrong, and never its value. */
export function checked<S extends z.ZodMiniType>(
  schema: S,
  value: unknown,
  what: string,
  fix = 'Correct it, or fetch the kubeconfig again',
): z.output<S> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.');
  const problem = where ? `has a missing or wrong "${where}"` : 'is not a mapping of fields';
  throw new Fault('INVALID_OPTION', `${what} ${problem}. ${fix}.`);
}

// kubectl reads the UTF-16 that Windows PowerShell's `>` writes. TextDecoder drops the byte-order mark.
function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8').decode(bytes);
}

/** What pasting from a chat or a web page leaves behind is hard to see in an editor. */
function fixFor(source: string): string {
  if (/^```/m.test(source)) return 'Remove the ``` lines around it.';
  if (source.includes('\u00a0')) return 'Replace its no-break spaces with plain ones.';
  return /^ *\t(?!\s*["{}[\]])/m.test(source) ? 'Indent with spaces, not tabs.' : 'Correct it there.';
}

function parseFile(source: string, path: string, noun: string): unknown[] {
  try {
    return parseYaml(source);
  } catch (err) {
    // The parser's message and reason both quote the file.
    const { mark } = err as Partial<YAMLException>;
    const where = mark ? ` at line ${mark.line + 1}, column ${mark.column + 1}` : '';
    const format = source.trimStart().startsWith('{') || path.endsWith('.json') ? 'JSON' : 'YAML';
    throw new Fault(
      'INVALID_OPTION',
      `The ${noun} ${path} is not valid ${format}${where}. ${fixFor(source)}`,
    );
  }
}
