import createDebug from 'debug';
import { printable } from './text';

export type Log = (line: () => string) => void;

/** A log under `DEBUG=kube-finalizers:<area>`. Lines are built only when it is on, and are never formats. */
export function logger(area: string): Log {
  const debug = createDebug(`kube-finalizers:${area}`);
  return (line) => {
    if (debug.enabled) debug('%s', printable(line()));
  };
}
