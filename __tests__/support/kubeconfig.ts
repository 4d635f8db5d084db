import { KubeConfig } from '@kubernetes/client-node';

/** A KubeConfig from text, such as `admin.kubeconfig()`. Never load the default: it may be a real cluster. */
export function loadKubeConfig(text) {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromString(text);
  return kubeConfig;
}
