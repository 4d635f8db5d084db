const NAMED = 3;

/** `a, b, c and 7 more`. Sorted, so that the same objects always give the same message. */
export function firstFew(names: readonly string[]): string {
  const shown = [...names].sort().slice(0, NAMED).join(', ');
  return names.length > NAMED ? `${shown} and ${names.length - NAMED} more` : shown;
}
