// Random lives of one object: a registry, what its handlers do, and everything that gets in their way.
import fc from 'fast-check';
import { listOf, oneOf, record, sometimes } from '../generators';

export const FOREIGN = ['rival.io/x', 'rival.io/y', 'rival.io/z'];
export const RETIRED = 'ours.io/retired';
const IDS = ['a', 'b', 'c', 'd'];
const keyOf = (id: string) => `ours.io/${id}`;
const formerOf = (id: string) => `old-${id}`;

const id = oneOf(...IDS);
const anyName = oneOf(...FOREIGN, ...FOREIGN, ...IDS.map(keyOf), ...IDS.map(formerOf), RETIRED);
/** What a rule's `when` does, read from `spec[id]`. */
const verdict = fc.oneof(
  { arbitrary: oneOf(true, false), weight: 12 },
  { arbitrary: oneOf('throw'), weight: 1 },
);

const handlerRun = record({
  does: oneOf(
    'succeed',
    'succeed',
    'succeed',
    'wait',
    'wait',
    'throw',
    'return err',
    'hang',
    'talk nonsense',
  ),
  takesMs: oneOf(0, 0, 0, 20, 700),
  setsStatus: fc.boolean(),
});

const rule = record({
  place: fc.nat(3),
  layer: fc.nat(2),
  after: fc.subarray(IDS),
  afterExternal: sometimes(oneOf(...FOREIGN), 5),
  unmatched: oneOf(undefined, undefined, 'drop', 'cleanup', 'cleanup', 'keep'),
  renamed: fc.boolean(),
  giveUpAfterMs: sometimes(oneOf(0, 2_000, 60_000), 3),
  giveUpOn: oneOf(undefined, 'failed'),
  timeoutMs: oneOf(30_000, 500),
  /** One entry a run. After the last, the handler succeeds. */
  script: listOf(handlerRun, 4),
});

const flip = record({ does: oneOf('flip'), id, to: verdict });
const rivalWrite = fc.oneof(
  flip,
  flip,
  record({ does: oneOf('insert'), name: anyName, at: fc.nat(4) }),
  record({ does: oneOf('remove'), name: anyName }),
  record({ does: oneOf('rotate', 'scribble', 'delete', 'recreate') }),
);

/** What one request meets. */
const weather = record({
  rival: sometimes(rivalWrite, 2),
  answer: sometimes(oneOf('lost', 'lost', 'unreachable', 429, 500, 403), 5),
  /** Four in a row outlast the client's retries. */
  times: oneOf(1, 1, 4),
  lateMs: sometimes(oneOf(10, 1_500), 8),
  replyLateMs: sometimes(oneOf(10, 1_500), 8),
  strikes: sometimes(oneOf('abort', 'crash'), 12),
});

const step = record({
  rival: sometimes(rivalWrite, 2),
  strikes: sometimes(oneOf('abort', 'crash', 'break the watch'), 8),
  /** How many versions old the caller's copy is. */
  age: oneOf(0, 0, 0, 1, 2, 5),
  /** Without a pause, the next call overlaps this one. */
  pauseMs: oneOf(undefined, 0, 0, 30, 1_000, 6_000),
});

export function scenarios(layers: number) {
  return record({
    rules: fc.array(rule, { minLength: 2, maxLength: IDS.length }),
    retires: fc.boolean(),
    annotate: oneOf(true, true, false),
    paced: oneOf(true, true, false),
    condition: fc.boolean(),
    events: oneOf('off', 'off', 'problems', 'all'),
    lastKey: oneOf('patch', 'update'),
    siblings: fc.boolean(),
    /** The step before which the object is deleted, unless a rival is quicker. */
    deletedAt: fc.nat(8),
    finalizers: listOf(anyName, 6),
    spec: record(Object.fromEntries(IDS.map((name) => [name, verdict]))),
    steps: listOf(step, 12),
    weather: listOf(weather, 40),
  }).map((scenario) => ({ ...scenario, layers, rules: linked(scenario.rules, layers) }));
}

/** Lives in which a deletion overtakes keys. With `upgrades`, the first process does not have `catchUp` yet. */
export function catchUpScenarios(layers: number) {
  const additions = record({
    catchUp: listOf(oneOf(true, true, true, true, false, false, undefined), IDS.length, IDS.length),
    held: fc.subarray(IDS.map(keyOf), { minLength: 1, maxLength: 3 }),
    deletedAt: oneOf(0, 0, 0, 0, 1, 3),
    upgrades: oneOf(false, false, false, true),
    crashesAt: fc.nat(4),
    cancelsFrom: sometimes(fc.nat(3), 3),
  });
  return fc
    .tuple(scenarios(layers), additions)
    .map(([base, { catchUp, held, crashesAt, cancelsFrom, ...rest }]) => ({
      ...base,
      ...rest,
      rules: base.rules.map((one, index) => ({ ...one, catchUp: catchUp[index] })),
      finalizers: [...held, ...base.finalizers.slice(0, 2)],
      steps: base.steps.map((one, index) => ({
        ...one,
        ...(index === crashesAt && { strikes: 'crash' }),
        ...(index >= cancelsFrom && !one.rival && { rival: { does: 'cancel' } }),
      })),
    }))
    .map((scenario) => (scenario.upgrades ? withNewKey(scenario) : scenario));
}

/** The upgrade's hard case: `a` is new, and the old version may have started `b`, which comes after it. */
function withNewKey(scenario) {
  const plain = { layer: 0, unmatched: undefined, afterExternal: undefined };
  const changes = { a: { ...plain, catchUp: true }, b: { ...plain, after: [keyOf('a')] } };
  const rules = scenario.rules.map((one) => ({ ...one, layer: 0, ...changes[one.id] }));
  const steps = [{ age: 0, pauseMs: 1_000 }, { age: 0, strikes: 'crash', pauseMs: 0 }, ...scenario.steps];
  return { ...scenario, rules, steps, deletedAt: 0, finalizers: ['b', 'c', 'd'].map(keyOf) };
}

/** Names the rules, keeps `after` free of cycles and within one registry, and shuffles the registrations. */
function linked(drafts, layers: number) {
  const rules = [];
  for (const [index, { renamed, after, ...draft }] of drafts.entries()) {
    const id = IDS[index];
    const layer = draft.layer % layers;
    const names = renamed ? [keyOf(id), formerOf(id)] : [keyOf(id)];
    const earlier = rules.filter((other) => other.layer === layer && after.includes(other.id));
    rules.push({
      ...draft,
      id,
      key: keyOf(id),
      names,
      layer,
      after: earlier.map(({ names }) => names.at(-1)),
    });
  }
  return rules.sort((one, other) => one.place - other.place);
}
