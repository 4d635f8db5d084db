import fc from 'fast-check';
import { everythingIn, finalize, KEY } from '../../support/connecting';
import { DELETED, LIVE, reply, SECRET, startStub } from '../../support/stub-server';

// Random replies hold integers that JavaScript rounds.
beforeAll(() => void jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined));

// The pauses between retries are not under test.
jest.mock('../../../lib/base/time', () => ({
  ...jest.requireActual('../../../lib/base/time'),
  sleep: async () => undefined,
}));

const RUNS = { seed: 1, numRuns: 600 };
const CODES =
  `BAD_REPLY CONFLICT EXPIRED FORBIDDEN INVALID_OBJECT NAMESPACE_MISSING REJECTED SERVER_ERROR THROTTLED
  UNAUTHORIZED UNKNOWN_KIND`.split(/\s+/);

const junk = fc.oneof(
  fc.constantFrom(undefined, SECRET, [SECRET], { [SECRET]: SECRET }),
  fc.jsonValue({ maxDepth: 2 }),
);
const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 12 }, junk);
const oneOf = (...values) => mostly(fc.constantFrom(...values));

const DENIAL = `admission webhook "a.example.com" denied the request: token=${SECRET}`;
const cause = fc.record({
  reason: oneOf('FieldValueForbidden', 'NamespaceTerminating', SECRET),
  field: oneOf('metadata.finalizers', `data[${SECRET}]`, `spec.users.${SECRET}`),
  message: oneOf(SECRET),
});
const statusBody = fc.record({
  kind: oneOf('Status'),
  reason: oneOf('NotFound', 'Invalid', SECRET),
  message: oneOf(
    SECRET,
    DENIAL,
    `Invalid value: "ValidatingAdmissionPolicy '${SECRET}' denied request"`,
    `Invalid value: failed calling webhook "${SECRET}"`,
  ),
  details: mostly(
    fc.record({
      name: oneOf('one', 'one', 'shop'),
      kind: oneOf('configmaps', 'configmaps', 'namespaces', 'secrets'),
      causes: mostly(fc.array(cause, { maxLength: 2 })),
    }),
  ),
});
const objectBody = fc.record({
  kind: oneOf('ConfigMap', 'ConfigMap', 'Secret'),
  data: junk,
  metadata: mostly(
    fc.record({
      name: oneOf('one', 'one', 'two'),
      namespace: oneOf('shop', 'shop', 'other'),
      uid: oneOf('uid-1', 'uid-2'),
      finalizers: oneOf([KEY], [KEY], []),
      annotations: oneOf(undefined, { [SECRET]: SECRET }, undefined, { [SECRET]: 1 }),
    }),
  ),
});
const anyStatus = fc.oneof(
  fc.constantFrom(200, 401, 403, 404, 409, 410, 422, 429, 500),
  fc.integer({ min: 200, max: 599 }),
);
const anyReply = fc.oneof(
  fc.tuple(fc.constant(404), statusBody),
  fc.tuple(fc.constant(422), statusBody),
  fc.tuple(fc.constant(200), objectBody),
  fc.tuple(anyStatus, fc.oneof(statusBody, objectBody, junk, fc.string({ unit: 'binary' }))),
);

function expectClean({ err }) {
  for (const fault of err?.errors ?? []) {
    expect(fault.name).toBe('Fault');
    expect(CODES).toContain(fault.code);
  }
  expect(everythingIn(err)).not.toContain(SECRET);
}

test('no reply is taken for more than it says, and none is quoted', async () => {
  const stub = await startStub(undefined);
  const seen = new Set();
  const property = fc.asyncProperty(
    anyReply,
    fc.constantFrom(LIVE, DELETED),
    async ([status, body], object) => {
      stub.answer = reply(status, body);
      const handler = jest.fn();
      const result = await finalize(stub.client, object, { handler });
      expectClean(result);

      const { kind, metadata, details, message } = body ?? {};
      const found =
        status < 300 && metadata?.name === 'one' && metadata.namespace === 'shop' && kind !== 'Secret';
      const missing =
        status === 404 && details?.name === 'one' && details.kind === 'configmaps' && message !== DENIAL;
      if (result.state === 'gone') expect(missing || (found && metadata.uid !== 'uid-1')).toBe(true);
      if (result.proceed) expect(found && metadata).toMatchObject({ uid: 'uid-1', finalizers: [KEY] });
      expect(handler).not.toHaveBeenCalled();
      seen.add(result.err?.code ?? `${result.state} ${status}`);
    },
  );
  await fc.assert(property, RUNS);
  // The inputs must reach every outcome, or the property proves little.
  expect([...seen]).toEqual(expect.arrayContaining([...CODES, 'gone 404', 'gone 200', 'live 200']));
});

test('no discovery reply makes an object gone, or sends a request outside its group', async () => {
  const stub = await startStub(reply(404, 'not served'));
  // A well-formed plural is public: errors name it.
  const name = oneOf('configmaps', '..', 'a/b', '?', '\ud800', '').filter((plural) => plural !== SECRET);
  const resource = fc.record({
    name,
    kind: oneOf('ConfigMap'),
    namespaced: oneOf(true),
    verbs: oneOf(['patch']),
  });
  const list = fc.record({ resources: mostly(fc.array(mostly(resource), { maxLength: 3 })) });
  const property = fc.asyncProperty(
    fc.oneof(anyReply, fc.tuple(fc.constant(200), list)),
    async ([status, body]) => {
      stub.discovery = reply(status, body);
      const result = await finalize(stub.client, LIVE);
      expect(result).toMatchObject({ state: 'live', proceed: false });
      expectClean(result);
    },
  );
  await fc.assert(property, RUNS);
  expect(stub.requests.length).toBeGreaterThan(10);
  for (const request of stub.requests)
    expect(request).toMatch(/^PATCH \/api\/v1(\/namespaces\/shop)?\/\w[\w.-]*\/one\?/);
});
