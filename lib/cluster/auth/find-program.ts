import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';

/** The full path of a command, looked up in each environment's PATH in turn. Its bare name if none has it. */
export function findProgram(command: string, ...environments: NodeJS.ProcessEnv[]): string {
  if (command !== path.basename(command)) return path.resolve(command);
  const folders = environments
    .flatMap((env) => (env.PATH ?? env.Path ?? '').split(path.delimiter))
    .filter(Boolean);
  const names = process.platform === 'win32' ? [`${command}.exe`, command] : [command];
  const candidates = folders.flatMap((folder) => names.map((name) => path.resolve(folder, name)));
  return candidates.find(isProgram) ?? command;
}

export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
