import { renderTrace } from '../../../lib/cli/diagnosis/render';
import { Tracer } from '../../../lib/cli/diagnosis/trace';

// The garbage collector may break a cycle at any moment, so a real server cannot hold one still.
it('ends at a cycle of owners, and says how to break it', async () => {
  const owned = (name, owner) => ({
    kind: { apiVersion: 'v1', kind: 'ConfigMap' },
    object: {
      metadata: {
        name,
        uid: name,
        namespace: 'shop',
        deletionTimestamp: '2024-01-01T00:00:00Z',
        finalizers: ['foregroundDeletion'],
        ownerReferences: [{ uid: owner, blockOwnerDeletion: true }],
      },
    },
  });
  const objects = [owned('a', 'b'), owned('b', 'a')];
  const session = { flags: { program: 'kube-finalizers' } };
  const tracer = new Tracer({ session, gaps: [], namespace: async () => ({}), ownable: async () => objects });
  const text = renderTrace(await tracer.trace(objects[0])).join('\n');
  expect(text.match(/(?<=ConfigMap shop\/)\w/g)).toEqual(['a', 'b', 'a']);
  expect(text).toMatch(/a cycle[^]*remove configmap\/a -n shop --key foregroundDeletion$/);
});
