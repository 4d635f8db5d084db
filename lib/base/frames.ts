// Until its `stack` is first read, an error holds on to the functions that were running when it was made, and
// so to the objects that they were working on. So whoever remembers an error calls this first.

const MAX_ERRORS = 32;

/** Turns the stacks of an error and of its causes into text. */
export function releaseFrames(err: unknown): void {
  const open = [err];
  try {
    for (let seen = 0; seen < MAX_ERRORS && open.length > 0; seen++) {
      const { stack, cause, errors } = (open.shift() ?? {}) as Partial<AggregateError>;
      if (stack === undefined) continue;
      if (cause) open.push(cause);
      if (Array.isArray(errors)) open.push(...(errors as unknown[]).slice(0, MAX_ERRORS));
    }
  } catch {
    // A getter of the user's has thrown. This only saves memory.
  }
}
