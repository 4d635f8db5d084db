import type createDebug from 'debug';
import { printable } from './text';

export type Log = (line: () => string) => void;

/** A log under `DEBUG=kube-finalizers:<area>`. Lines are built only when it is on, and are never formats. */
export function logger(area: string): Log {
  let debug: createDebug.Debugger | undefined;
  return (line) => {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- Loaded late, to keep the import cheap.
    debug ??= (require('debug') as typeof createDebug)(`kube-finalizers:${area}`);
    if (debug.enabled) debug('%s', printable(line()));
  };
}
