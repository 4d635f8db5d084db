import { runChaos, timeLimitMs } from '../chaos/scenario';
import { controlProblems, libraryProblems } from '../chaos/verdict';
import { describeReal } from '../support/real';

describeReal('a short chaos run', () => {
  // The source, as in every other test: the package tests rebuild dist while this one runs.
  const options = { lifecycles: 150, seed: 1, library: require.resolve('../../lib/index.ts') };
  const timeoutMs = timeLimitMs(options.lifecycles) + 120_000;
  const onlyFailedRequests = { ...options, lifecycles: 100, undisrupted: true };

  test.each(['recommended', 'released'])(
    'the %s set-up keeps every guarantee under every kind of fault',
    async (profile) => {
      expect(libraryProblems(await runChaos({ ...options, profile }))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'no delete passes the keys of an object that is born with them',
    async () => {
      expect(libraryProblems(await runChaos({ ...onlyFailedRequests, profile: 'policy' }))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'a read-modify-write operator is caught',
    async () => {
      expect(controlProblems(await runChaos({ ...onlyFailedRequests, profile: 'naive' }))).toEqual([]);
    },
    timeoutMs,
  );
});
