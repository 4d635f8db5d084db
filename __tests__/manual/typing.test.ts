import { compileSnippets, snippetsOf } from '../support/snippets';

test("the typing guide's type goes into client-node's informer and object API", () => {
  const [guide] = snippetsOf('docs/typing.md');
  const code = `${guide.code}
    import { KubeConfig, KubernetesObjectApi, makeInformer } from '@kubernetes/client-node';
    const kubeConfig = new KubeConfig();
    const objects = KubernetesObjectApi.makeApiClient(kubeConfig);
    const list = () => objects.list<Bucket>(BUCKET.apiVersion, BUCKET.kind);
    makeInformer<Bucket>(kubeConfig, '/apis/demo.example.com/v1/buckets', list).on('add', async (bucket) => {
      const { object } = await finalizers.finalize(bucket);
      (await objects.replace(object)).spec.region satisfies string;
    });`;
  expect(compileSnippets([{ ...guide, code }], { files: ['__tests__/support/manual.d.ts'] })).toEqual([]);
});
