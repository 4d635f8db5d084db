import { some } from '../base/text';

const NAMED = 3;

/** `a, b, c and 7 more`. Sorted, so that the same objects always give the same message. */
export function firstFew(names: readonly string[]): string {
  return some([...names].sort(), NAMED);
}
