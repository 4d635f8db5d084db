import { logger } from './log';

const log = logger('callback');

/** Keeps a promise that nobody awaits from rejecting unhandled. Anything else is left alone. */
export function ignoreRejection(value: unknown): void {
  if (typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then !== 'function') return;
  Promise.resolve(value).catch(() => log(() => 'a callback rejected; ignored'));
}

/** Calls a user's listener, whose failure must not disturb the work that it is told of. */
export function notify(listener: () => unknown): void {
  try {
    ignoreRejection(listener());
  } catch {
    log(() => 'a callback threw; ignored');
  }
}
