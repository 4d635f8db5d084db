import { createHash } from 'node:crypto';

/** Numbers in [0, 1). Each stream is its own sequence, so one part's draws do not shift another's. */
export function seeded(seed, stream) {
  let draws = 0;
  return () => createHash('sha256').update(`${seed} ${stream} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
