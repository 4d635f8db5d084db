import { runChaos, timeLimitMs } from '../chaos/scenario';
import { controlProblems, libraryProblems } from '../chaos/verdict';
import { describeReal } from '../support/real';

describeReal('a short chaos run', () => {
  // The source, as in every other test: the package tests rebuild dist while this one runs.
  const options = { lifecycles: 150, seed: 1, library: require.resolve('../../lib/index.ts') };
  const timeoutMs = timeLimitMs(options.lifecycles) + 120_000;

  test.each(['recommended', 'policy', 'released'])(
    'the %s set-up keeps every guarantee under every kind of fault',
    async (profile) => {
      expect(libraryProblems(await runChaos({ ...options, profile }))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'a read-modify-write operator is caught under the same faults',
    async () => {
      expect(controlProblems(await runChaos({ ...options, profile: 'naive' }))).toEqual([]);
    },
    timeoutMs,
  );
});
