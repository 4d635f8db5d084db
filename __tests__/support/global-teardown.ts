import { NO_BINARIES } from './binaries';

export default async function teardown() {
  if (globalThis.controlPlane) return globalThis.controlPlane.stop();
  const rule = '!'.repeat(100);
  console.error(
    `\n${rule}\nSKIPPED: every test that needs a real Kubernetes API server.\n${NO_BINARIES}\n${rule}\n`,
  );
}
