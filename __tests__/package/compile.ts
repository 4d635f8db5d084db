import path from 'node:path';
import { compileSnippets } from '../support/snippets';

/** Type-checks one of a consumer's files against the packages that it has installed. */
export function errorsIn(consumer, file, options) {
  const typeRoots = [path.join(consumer, 'node_modules/@types')];
  const installed = { paths: undefined, types: ['node'], typeRoots };
  return compileSnippets([], { files: [path.join(consumer, file)], options: { ...installed, ...options } });
}
