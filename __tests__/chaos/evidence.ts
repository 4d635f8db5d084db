import { keysOf } from './keys';

/** One judged life as text: its writes and its calls to the cloud, by etcd revision. */
export function timeline(life) {
  const { name, uid, versions, calls, deleteSentAt, goneAt, secret, child, force } = life;
  const { skipped = [], skips = [] } = life;
  const stored = versions.map(({ revision, object }) => {
    const state = object.metadata.deletionTimestamp ? 'terminating' : 'live';
    const rest = JSON.stringify({ ...object.status, ...object.metadata.annotations });
    return [revision, `stored ${state} [${keysOf(object).join(' ')}] ${rest}`];
  });
  const called = calls.map(({ revision, verb, key = 'all', outcome, term, release, version, startedAt }) => [
    revision,
    `${verb} ${key}: ${outcome} (term ${term} of release ${release}, on version ${version}, begun at ${Math.round(startedAt)} ms)`,
  ]);
  const moments = [
    [goneAt, 'gone'],
    [force?.basis, `the next write forces ${force?.keys.join(' ')}`],
    ...(secret?.versions ?? []).map(({ revision, uids }) => [
      revision,
      `its Secret stored, ${uids.includes(uid) ? 'with' : 'without'} its claim`,
    ]),
    [deleteSentAt, 'DELETE sent'],
    [secret?.goneAt, 'its Secret gone'],
    [child?.createdAt, 'its child created'],
    [child?.goneAt, 'its child gone'],
  ];
  const lines = [...stored, ...moments, ...called]
    .filter(([revision]) => revision)
    .sort(([one], [other]) => one - other)
    .map(([revision, text]) => `  ${revision}  ${text}`);
  const reports = skipped.map(
    ({ key, message, term, at }) => `  skipped ${key}: ${message} (term ${term}, at ${Math.round(at)} ms)`,
  );
  const commands = skips.map(
    ({ name, error = 'no error' }) => `  the administrator skipped ${name}: ${error}`,
  );
  const title = `${name} (${uid}) ${JSON.stringify(versions.at(-1).object.spec ?? {})}`;
  return [title, ...lines, ...reports, ...commands].join('\n');
}
