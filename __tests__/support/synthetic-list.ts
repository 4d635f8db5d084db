/**
 * A proxy's `intercept` that answers lists of ConfigMaps with `count` objects, paged as the server pages them.
 * It stands in where storing that many would take minutes.
 */
export function syntheticConfigMaps(count, metadataAt) {
  return ({ path }) => {
    const { pathname, searchParams } = new URL(path, 'http://proxy');
    if (!pathname.endsWith('/configmaps')) return undefined;
    const from = Number(searchParams.get('continue'));
    const to = Math.min(count, from + Number(searchParams.get('limit')));
    const items = Array.from({ length: to - from }, (_, at) => ({ metadata: metadataAt(from + at) }));
    const body = { metadata: { continue: to < count ? String(to) : undefined }, items };
    return { status: 200, body, headers: { 'content-type': 'application/json' } };
  };
}

/** Owners in foreground deletion at even places, each followed by the dependent that holds it up. */
export const ownersAndDependents = (namespace) => (at) => ({
  namespace,
  name: `o-${at}`,
  uid: `uid-${at}`,
  deletionTimestamp: '2024-01-01T00:00:00Z',
  finalizers: [at % 2 ? 'storage.example.com/bucket' : 'foregroundDeletion'],
  ownerReferences: at % 2 ? [{ uid: `uid-${at - 1}`, blockOwnerDeletion: true }] : undefined,
});
