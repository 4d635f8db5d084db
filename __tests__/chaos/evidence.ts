import { keysOf } from './keys';

/** One judged life as text: its writes and its calls to the cloud, by etcd revision. */
export function timeline({ name, uid, versions, calls, deleteSentAt, goneAt }) {
  const stored = versions.map(({ revision, object }) => {
    const state = object.metadata.deletionTimestamp ? 'terminating' : 'live';
    return [revision, `stored ${state} [${keysOf(object).join(' ')}] ${JSON.stringify(object.status ?? {})}`];
  });
  const called = calls.map(({ revision, verb, key = 'all', outcome }) => [
    revision,
    `${verb} ${key}: ${outcome}`,
  ]);
  const lines = [...stored, [goneAt, 'gone'], [deleteSentAt, 'DELETE sent'], ...called]
    .filter(([revision]) => revision)
    .sort(([one], [other]) => one - other)
    .map(([revision, text]) => `  ${revision}  ${text}`);
  return [`${name} (${uid})`, ...lines].join('\n');
}
