import { PROFILES } from '../chaos/profiles';
import { runChaos, timeLimitMs } from '../chaos/scenario';
import { controlProblems, libraryProblems } from '../chaos/verdict';
import { describeReal } from '../support/real';

describeReal('a short chaos run', () => {
  // The source, as in every other test. Only the administrator's command is the built one.
  const options = { lifecycles: 100, seed: 1, library: require.resolve('../../lib/index.ts') };
  const timeoutMs = timeLimitMs(options.lifecycles) + 120_000;
  const run = (profile, overrides?) => runChaos({ ...options, profile, overrides });
  const onlyFailedRequests = { disruptions: [] };

  test(
    'an operator with a leader keeps every guarantee under every kind of fault',
    async () => {
      // Under a Lease each rollout waits for it to run out, so those are left to the next test.
      const disruptions = PROFILES.recommended.disruptions.filter((kind) => kind !== 'rollouts');
      expect(libraryProblems(await run('recommended', { disruptions, firstRelease: 'added' }))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    "a loop of the user's own keeps them while keys are split, added, renamed and rolled back",
    async () => {
      expect(libraryProblems(await run('informer'))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'no delete passes the keys of an object that is born with them',
    async () => {
      expect(libraryProblems(await run('policy', onlyFailedRequests))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'a read-modify-write operator is caught',
    async () => {
      expect(controlProblems(await run('naive', onlyFailedRequests))).toEqual([]);
    },
    timeoutMs,
  );
});
