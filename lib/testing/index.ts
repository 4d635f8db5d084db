export { startControlPlane } from './control-plane';
export type { ControlPlane, ControlPlaneOptions } from './control-plane';
export { fakeCluster } from './fake/cluster';
export type { FakeCluster } from './fake/cluster';
export type { FakeInformer } from './fake/informer';
export type { FakeFault, FakeRequest } from './fake/transport';
export { finalizeResult, mockFinalizers, terminating } from './mock';
export type { Outcome } from './mock';
