import { readFileSync } from 'node:fs';
import { loadAll, type YAMLException } from 'js-yaml';
import * as z from 'zod/mini';
import { Fault } from '../../base/fault';

/** YAML reads an unquoted `2024` as a number, and an empty value as null. */
export const text = z.pipe(
  z.nullish(z.union([z.string(), z.number()])),
  z.transform((value) => String(value ?? '') || undefined),
);

// An entry is checked only when it is used, so that a broken context does not spoil the others.
const entries = z.nullish(z.array(z.looseObject({ name: text })));

const fileSchema = z.object({
  'current-context': text,
  clusters: entries,
  users: entries,
  contexts: entries,
});

export type ConfigFile = z.output<typeof fileSchema> & { path: string };

/** Undefined if there is no such file. */
export function readConfigFile(path: string): ConfigFile | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (err) {
    const { code = 'unknown error' } = err as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw new Fault(
      'INVALID_OPTION',
      `Could not read the kubeconfig ${path} (${code}). Name a readable file.`,
    );
  }
  return { ...checked(fileSchema, parseYaml(decode(bytes), path) ?? {}, `The kubeconfig ${path}`), path };
}

/** Names the field that is wrong, and never its value, which may be a secret. */
export function checked<S extends z.ZodMiniType>(schema: S, value: unknown, what: string): z.output<S> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.');
  const problem = where ? `has a missing or wrong "${where}"` : 'is not a mapping of fields';
  throw new Fault('INVALID_OPTION', `${what} ${problem}. Correct it, or fetch the kubeconfig again.`);
}

// Windows PowerShell's `>` writes UTF-16. TextDecoder drops the byte-order mark.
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

function parseYaml(source: string, path: string): unknown {
  try {
    // As kubectl does: the first document counts, and a repeated field's last value.
    return loadAll(source, null, { json: true })[0];
  } catch (err) {
    // The parser's message and reason both quote the file.
    const { mark } = err as Partial<YAMLException>;
    const where = mark ? ` at line ${mark.line + 1}, column ${mark.column + 1}` : '';
    const format = source.trimStart().startsWith('{') || path.endsWith('.json') ? 'JSON' : 'YAML';
    throw new Fault(
      'INVALID_OPTION',
      `The kubeconfig ${path} is not valid ${format}${where}. ${fixFor(source)}`,
    );
  }
}
