import path from 'node:path';
import { admin, describeReal } from '../../support/real';
import { ownersAndDependents, syntheticConfigMaps } from '../../support/synthetic-list';
import { A, CONFIG_MAP, namespaceNamed, proxied, ROOT, run, stuckObject } from './command';

describeReal('why, on a large namespace under a 256 MB heap', () => {
  async function why(count, metadataIn) {
    const namespace = await admin.namespace();
    await stuckObject(CONFIG_MAP, { namespace });
    await admin.delete(namespaceNamed(namespace));
    const { proxy, config } = await proxied();
    proxy.intercept = syntheticConfigMaps(count, metadataIn(namespace));
    const command = [process.execPath, '--max-old-space-size=256', path.join(ROOT, 'dist/cli/main.js')];
    const { code, stdout } = await run(['why', `ns/${namespace}`], { config, command });
    expect(code).toBe(0);
    return stdout;
  }

  it('finishes on 1,100 objects with 250 kB of annotations each', async () => {
    const text = 'x'.repeat(250_000);
    const metadataIn = (namespace) => (at) => ({
      ...ownersAndDependents(namespace)(at * 2 + 1),
      annotations: { [at % 2 ? 'notes' : `pending.${A}`]: text },
    });
    expect((await why(1100, metadataIn)).match(/and 545 more of kind ConfigMap/g)).toHaveLength(2);
  });

  it('finishes on 15,000 foreground owners', async () => {
    const text = await why(30_000, ownersAndDependents);
    expect(text.match(/and 14995 more of kind ConfigMap/g)).toHaveLength(2);
    expect(text.split('\n').length).toBeLessThan(24);
  });

  it('finishes on a chain of 5,000 owners', async () => {
    const metadataIn = (namespace) => (at) => ({
      ...ownersAndDependents(namespace)(at),
      finalizers: ['foregroundDeletion'],
      ownerReferences: [{ uid: `uid-${at - 1}`, blockOwnerDeletion: true }],
    });
    expect(await why(5000, metadataIn)).toContain('not followed further');
  });

  // The garbage collector may break a cycle at any moment, so a real server cannot hold one still.
  it('ends at a cycle of owners, and says how to break it', async () => {
    const metadataIn = (namespace) => (at) => ({
      ...ownersAndDependents(namespace)(at),
      finalizers: ['foregroundDeletion'],
      ownerReferences: [{ uid: `uid-${1 - at}`, blockOwnerDeletion: true }],
    });
    expect(await why(2, metadataIn)).toMatch(
      /a cycle[^]*remove configmap\/o-0 -n \S+ --key foregroundDeletion\n/,
    );
  });
});
