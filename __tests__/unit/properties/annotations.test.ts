import fc from 'fast-check';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { expectReached, runs } from './settings';

const RIVAL = 'rival.io/x';

// `pending.` takes 8 of the 253 characters that an annotation's prefix may have.
const keys = fc
  .tuple(fc.constantFrom(4, 4, 245, 246, 253), fc.stringMatching(/^[a-zA-Z]([\w.-]{0,61}[a-z0-9])?$/))
  .map(([length, name]) => `${'.io'.padStart(length, 'a')}/${name}`);
const messages = fc.string({
  unit: fc.oneof(fc.constantFrom(...'😀\n"~/'), fc.string({ unit: 'binary', maxLength: 3 })),
  maxLength: 300,
  size: 'max',
});
const othersAnnotations = fc.constantFrom(
  undefined,
  { note: 'mine' },
  { [`pending.${RIVAL}`]: 'waiting: mine' },
);

test("an unfinished key is explained in one short line, which goes with the key and leaves others' alone", async () => {
  const reached = new Set<string>();
  await fc.assert(
    fc.asyncProperty(keys, messages, othersAnnotations, async (key, message, annotations) => {
      const cluster = fakeCluster();
      const bucket = {
        apiVersion: 'demo.example.com/v1',
        kind: 'Bucket',
        metadata: { name: 'photos', annotations },
      };
      const object = cluster.create(terminating(bucket, [RIVAL, key]));
      const finalizers = createFinalizers({ client: cluster.client, paced: false });
      finalizers.register(key, (_, { attempt }) => ({ requeue: attempt === 1, message }));

      const { pending } = await finalizers.finalize(object);
      const { [`pending.${key}`]: note, ...rest } = cluster.get(object).metadata.annotations ?? {};
      expect(rest).toEqual(annotations ?? {});
      if (key.indexOf('/') > 245) {
        expect(note).toBeUndefined();
        reached.add('no room');
      } else {
        const whole = `waiting: ${pending[0].message}`;
        expect(note).toMatch(/^waiting: [^\p{Cc}\p{Cs}]+$/u);
        expect(note.length).toBeLessThanOrEqual(256);
        if (whole.length <= 256) expect(note).toBe(whole);
        else expect(whole.startsWith(note.slice(0, -1))).toBe(true);
        reached.add(note === whole ? 'whole' : 'cut');
      }

      await finalizers.finalize(object);
      const { metadata } = cluster.get(object);
      expect([metadata.finalizers, metadata.annotations]).toEqual([[RIVAL], annotations]);
    }),
    runs(150),
  );
  expectReached(reached, ['no room', 'whole', 'cut']);
});
