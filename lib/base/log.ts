import type createDebug from 'debug';
import { builtin } from './builtin';
import { printable } from './text';

export type Log = (line: () => string) => void;

/** A log under `DEBUG=kube-finalizers:<area>`. Lines are built only when it is on, and are never formats. */
export function logger(area: string): Log {
  let debug: createDebug.Debugger | undefined;
  return (line) => {
    // `debug.enable()` sets this variable too.
    if (!debug && !process.env.DEBUG) return;
    debug ??= builtin('debug')(`kube-finalizers:${area}`);
    if (debug.enabled) debug('%s', printable(line()));
  };
}
