import { startControlPlane } from '../../lib/testing/control-plane';
import { adminFor, installTestKinds } from './admin';
import { ensureBinaries, NO_BINARIES } from './binaries';

/** One control plane serves every test file. Each test works in a namespace or on a name of its own. */
export default async function setup() {
  delete process.env.TEST_KUBECONFIG;
  if (!ensureBinaries()) {
    if (process.env.NO_SKIPS) throw new Error(NO_BINARIES);
    process.env.WHY_SKIPPED = NO_BINARIES;
    return;
  }
  // Every server of the run inherits this, and spends memory in place of time on its garbage.
  process.env.GOGC ??= '600';
  globalThis.controlPlane = await startControlPlane();
  process.env.TEST_KUBECONFIG = globalThis.controlPlane.kubeconfigPath;
  const admin = adminFor(process.env.TEST_KUBECONFIG);
  await installTestKinds(admin);
  admin.close();
}
