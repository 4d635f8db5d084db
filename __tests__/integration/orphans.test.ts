import { findOrphans } from '../../lib/helpers/orphans';
import { GADGET } from '../support/admin';
import { admin, describeReal, proxiedClient, realClient } from '../support/real';
import { codesOf, draft, ownBucketKind, refOf, store } from './dependents-support';

const BUCKET = ownBucketKind();
const NOTHING = { orphans: [], unclaimed: [], errors: [] };
const find = (client, owner, resources) => findOrphans({ client, owner, resources, ownerOf: (tags) => tags });

describeReal('findOrphans', () => {
  let home, away;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });

  test('needs only `list`, and reads the present metadata of every namespace once', async () => {
    const rules = [{ apiGroups: [BUCKET.apiVersion.split('/')[0]], resources: ['buckets'], verbs: ['list'] }];
    const { client, proxy } = await proxiedClient({ user: { token: await admin.tokenWith(rules) } });
    const live = await store(draft(BUCKET, away));
    const ending = await store(draft(BUCKET, home, { finalizers: ['rival.example.com/hold'] }));
    const [gone, restored] = [await store(draft(BUCKET, home)), await store(draft(BUCKET, home))];
    for (const owner of [ending, gone, restored]) await admin.delete(owner);
    await store(draft(BUCKET, home, { name: restored.metadata.name }));

    const found = await find(client, BUCKET, [live, ending, gone, restored].map(refOf));
    expect(found).toEqual({ orphans: [refOf(gone)], unclaimed: [refOf(restored)], errors: [] });
    expect(proxy.requests).toMatchObject([{ path: `/apis/${BUCKET.apiVersion}/buckets?limit=500` }]);
    expect(proxy.requests[0].headers.accept).toContain('as=PartialObjectMetadataList');
  });

  test('judges cluster-scoped owners, and doubts a tag that gives one a namespace', async () => {
    const tags = { name: 'absent', uid: 'absent' };
    const live = refOf(await store(draft(GADGET)));
    const found = await find(realClient(), GADGET, [live, tags, { ...tags, namespace: home }]);
    expect(found).toMatchObject({ orphans: [tags], unclaimed: [] });
    expect(found.errors).toMatchObject([{ message: expect.stringContaining('Gadget is cluster-scoped') }]);
  });

  test('finds no orphan without the grant, or without the CRD', async () => {
    const resources = [{ namespace: home, name: 'absent', uid: 'absent' }];
    const refused = await find(realClient({ user: { token: await admin.tokenWith([]) } }), BUCKET, resources);
    const unknown = await find(realClient(), ownBucketKind(), resources);
    expect({ ...refused, errors: codesOf(refused) }).toEqual({ ...NOTHING, errors: ['FORBIDDEN'] });
    expect({ ...unknown, errors: codesOf(unknown) }).toEqual({ ...NOTHING, errors: ['UNKNOWN_KIND'] });
  });
});
