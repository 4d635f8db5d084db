// Compiles the manual's code against dist, as a user's own modules would be.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

export const ROOT = path.resolve(__dirname, '../..');

/** The files under a folder of the repository, as paths from its root. */
export function filesUnder(folder, extension) {
  return readdirSync(path.join(ROOT, folder), { recursive: true })
    .filter((file) => file.endsWith(extension) && !file.includes('node_modules'))
    .map((file) => path.join(folder, file))
    .sort();
}

/** Splits Markdown into its fenced `blocks` and its `prose`, in which each line keeps its number. */
export function parseMarkdown(text) {
  const blocks = [];
  let open;
  const prose = text.split(/\r?\n/).map((line, index) => {
    const [, fence, language] = /^\s*(`{3,}(?!.*`)|~{3,})\s*(\S*)/.exec(line) ?? [];
    if (!open && !fence) return line;
    if (!open) blocks.push((open = { fence, language, line: index + 2, code: '' }));
    else if (fence?.startsWith(open.fence) && !language) open = undefined;
    else open.code += `${line}\n`;
    return '';
  });
  if (open) throw new Error(`The code block that opens on line ${open.line - 1} is never closed.`);
  return { blocks, prose };
}

/** The TypeScript blocks of a page: `{ page, line, code }`, where `line` is that of the code's first line. */
export function snippetsOf(page, text = readFileSync(path.resolve(ROOT, page), 'utf8')) {
  return parseMarkdown(text)
    .blocks.filter(({ language }) => ['ts', 'typescript'].includes(language))
    .map(({ line, code }) => ({ page, line, code }));
}

/** The fenced blocks between a heading of a page and the next heading. */
export function blocksUnder(page, heading) {
  const { blocks, prose } = parseMarkdown(readFileSync(path.resolve(ROOT, page), 'utf8'));
  const start = prose.findIndex((line) => line.replace(/^#+ /, '#') === `#${heading}`);
  if (start < 0) throw new Error(`${page} has no heading "${heading}".`);
  const end = prose.findIndex((line, index) => index > start && /^#+ /.test(line));
  return blocks.filter(({ line }) => line > start && (end < 0 || line <= end));
}

/** The name that a block's first line, a comment, tells the reader to save it under. */
export const fileNameOf = (code) => /^(?:\/\/|#) ([\w.-]+\.(?:m?ts|js|yaml))\n/.exec(code)?.[1];

export const usesFramework = ({ code }) => /from '(pepr|@dot-i\/k8s-operator)'/.test(code);

function strictOptions() {
  const manifest = JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  const entries = Object.entries(manifest.exports).filter(([, target]) => target.types);
  return {
    strict: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2023,
    lib: ['lib.es2023.d.ts'],
    module: ts.ModuleKind.NodeNext,
    types: ['node', 'jest'],
    typeRoots: [path.join(ROOT, 'node_modules/@types')],
    paths: Object.fromEntries(
      entries.map(([entry, { types }]) => [path.posix.join(manifest.name, entry), [path.join(ROOT, types)]]),
    ),
  };
}

/**
 * Type-checks each snippet as an ES module of its own, and returns the errors as `page:line: TS1234 text`.
 *   files    TypeScript files to check as well
 *   from     the folder whose node_modules the snippets import from; by default, their page's
 *   options  compiler options to override
 */
export function compileSnippets(snippets, { files = [], from, options = {} } = {}) {
  const modules = new Map(
    snippets.map((snippet, index) => {
      const folder = from ?? path.dirname(path.resolve(ROOT, snippet.page));
      return [path.join(folder, fileNameOf(snippet.code) ?? `snippet-${index}.mts`), snippet];
    }),
  );
  if (modules.size < snippets.length) throw new Error('Two blocks have the same file name.');
  const all = { ...strictOptions(), ...options, noEmit: true };
  const host = ts.createCompilerHost(all);
  host.readFile = (file) => modules.get(file)?.code ?? ts.sys.readFile(file);
  host.fileExists = (file) => modules.has(file) || ts.sys.fileExists(file);
  const roots = [...modules.keys(), ...files.map((file) => path.resolve(ROOT, file))];

  return ts.getPreEmitDiagnostics(ts.createProgram(roots, all, host)).map(({ file, start, ...error }) => {
    const text = `TS${error.code} ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`;
    if (!file) return text;
    const { page, line } = modules.get(file.fileName) ?? {
      page: path.relative(ROOT, file.fileName),
      line: 1,
    };
    return `${page}:${line + file.getLineAndCharacterOfPosition(start).line}: ${text}`;
  });
}

/**
 * Runs the first TypeScript block under a heading, and gives its exports. `names` are those that it assumes,
 * and `modules` what it may import.
 */
export function runBlock(page, heading, names = {}, modules = {}) {
  const { code } = blocksUnder(page, heading).find(({ language }) => language === 'ts');
  const options = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023, esModuleInterop: true };
  const all = { ...names, exports: {}, require: (name) => modules[name] };
  new Function(...Object.keys(all), ts.transpile(code, options))(...Object.values(all));
  return all.exports;
}
