// Whoever can read an object or its Events can read what is written there, and thrown text may hold a secret.
import { execFileSync } from 'node:child_process';
import { until } from '../support/until';
import { A, done } from './world';

const SECRET = 'hunter2';
const parses = () => JSON.parse(SECRET);

export function messages(world) {
  test.each([
    ['JSON.parse in a handler', [parses], {}, 'SyntaxError'],
    ['execFileSync in a handler', [() => execFileSync('false', [SECRET])], {}, 'Error'],
    ['a rejection with a status', [() => Promise.reject({ status: 403, data: SECRET })], {}, '(status 403)'],
    [
      'the cause of an error',
      [() => new Error('no', { cause: Object.assign(new Error(SECRET), { code: 'EACCES' }) })],
      {},
      'Error, caused by Error (code EACCES)',
    ],
    ['JSON.parse in `when`', [done, { when: parses, unmatched: 'keep' }], {}, '`when` failed: SyntaxError'],
    ['JSON.parse in `pause`', [done], { pause: parses }, '`pause` failed: SyntaxError'],
  ])('of %s, only an outline is shown', async (_name, entry, options, outline) => {
    const [object, observe, onError] = [await world.terminating([A]), jest.fn(), jest.fn()];
    const finalizers = world.registry({ [A]: entry }, { condition: 'Stuck', observe, onError, ...options });
    const { pending, err } = await finalizers.finalize(object);
    const event = await until(async () => (await world.events())[0]);
    const shown = [
      await world.annotation(object, A),
      (await world.get(object)).status.conditions[0].message,
      event.message,
      pending[0].message,
      err.message,
      onError.mock.calls[0][0].message,
      observe.mock.calls.flat().find(({ type }) => type === 'pending').message,
    ];
    for (const text of shown) {
      expect(text).toContain(`${outline}. The controller's log has the rest`);
      expect(text).not.toContain(SECRET);
    }
    const { cause } = err.errors[0];
    expect(JSON.stringify([cause.message, cause.data, cause.cause?.message])).toContain(SECRET);
  });
}
