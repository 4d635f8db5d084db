import { messageOf } from '../../../lib/base/describe-error';

const coded = (message, code) => Object.assign(new Error(message), { code });
const refused = (address) => coded(`connect ECONNREFUSED ${address}`, 'ECONNREFUSED');
const fetchFailed = (cause) => new TypeError('fetch failed', { cause });

test.each([
  [
    'AggregateError (disk full, bucket locked)',
    new AggregateError([new Error('disk full'), 'bucket locked']),
  ],
  [
    'all failed (w, x, y and 1 more)',
    new AggregateError(
      [...'wxyzw'].map((text) => new Error(text)),
      'all failed',
    ),
  ],
  ['fetch failed (bad port)', fetchFailed(new Error('bad port'))],
  ['fetch failed (other side closed)', fetchFailed(coded('other side closed', 'UND_ERR_SOCKET'))],
  [
    'fetch failed (AggregateError (ECONNREFUSED))',
    fetchFailed(new AggregateError([refused('a'), refused('b')])),
  ],
  ['no backup (ECONNREFUSED)', new Error('no backup', { cause: fetchFailed(refused('a')) })],
  ['no backup', new Error('no backup', { cause: new Error('customer 4711') })],
  ['AggregateError', new AggregateError([])],
])('gives the inner reason: %s', (text, err) => {
  expect(messageOf(err)).toBe(text);
});

test.each(['', 'no backup'])('ends on an error %j that is its own cause', (message) => {
  const err = new Error(message);
  err.cause = err;
  expect(messageOf(err).length).toBeLessThan(50);
});

describe.each([
  ['1.x', (body) => Object.assign(new Error('HTTP-Code: 403\n'), { code: 403, body: JSON.stringify(body) })],
  ['0.x', (body) => Object.assign(new Error('HTTP request failed'), { statusCode: 403, body })],
])('a refusal thrown by client-node %s', (_, thrown) => {
  test.each([
    [
      'jobs.batch "a" is forbidden: unable to create new content in namespace shop because it is being terminated',
      ': its namespace is being terminated, so nothing can be created there',
    ],
    [
      'admission webhook "a.example.com" denied the request: private',
      ': admission webhook "a.example.com" denied it',
    ],
    [
      'pods "a" is forbidden: exceeded quota: private',
      ': admission denied it, as a quota or Pod security may',
    ],
    ['pods is forbidden: User "me" cannot create resource "pods"', ''],
  ])('is explained, and not quoted: %s', (message, why) => {
    expect(messageOf(thrown({ message }))).toBe(`the API server answered 403${why}`);
  });
});
