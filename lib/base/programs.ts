import path from 'node:path';
import { builtin } from './builtin';

/**
 * The full path of a program in the first of these folders that has it. `which` is given one folder at a time,
 * since by itself it would also look in the working directory, on Windows and for an empty entry in PATH.
 */
export function programIn(folders: readonly string[], name: string): string | undefined {
  for (const folder of folders.filter(Boolean)) {
    const found = builtin('which').sync(path.resolve(folder, name), { nothrow: true });
    if (found) return found;
  }
  return undefined;
}

/** The full path of a command, looked up in each environment's PATH in turn. Its bare name if none has it. */
export function findProgram(command: string, ...environments: NodeJS.ProcessEnv[]): string {
  if (command !== path.basename(command)) return path.resolve(command);
  const folders = environments.flatMap((env) => (env.PATH ?? env.Path ?? '').split(path.delimiter));
  return programIn(folders, command) ?? command;
}
