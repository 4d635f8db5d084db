import { keysOf } from './keys';

/** One judged life as text: its writes and its calls to the cloud, by etcd revision. */
export function timeline({ name, uid, versions, calls, deleteSentAt, goneAt, secret, child, whySkipped }) {
  const stored = versions.map(({ revision, object }) => {
    const state = object.metadata.deletionTimestamp ? 'terminating' : 'live';
    return [revision, `stored ${state} [${keysOf(object).join(' ')}] ${JSON.stringify(object.status ?? {})}`];
  });
  const called = calls.map(({ revision, verb, key = 'all', outcome, term, startedAt }) => [
    revision,
    `${verb} ${key}: ${outcome} (term ${term}, begun at ${Math.round(startedAt)} ms)`,
  ]);
  const moments = [
    [goneAt, whySkipped ? `gone; skipped: ${whySkipped}` : 'gone'],
    [deleteSentAt, 'DELETE sent'],
    [secret?.goneAt, 'its Secret gone'],
    [child?.createdAt, 'its child created'],
    [child?.goneAt, 'its child gone'],
  ];
  const lines = [...stored, ...moments, ...called]
    .filter(([revision]) => revision)
    .sort(([one], [other]) => one - other)
    .map(([revision, text]) => `  ${revision}  ${text}`);
  return [`${name} (${uid})`, ...lines].join('\n');
}
