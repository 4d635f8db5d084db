// Whether the time per object holds as their number grows, on a real server.
import { connect } from 'kube-finalizers';
import { WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { timeLifecycles, viaFinalize } from './lifecycles';
import { alternate } from './measure';
import { registryOf } from './registry';

export const needsCluster = true;

export async function run({ admin }) {
  const client = connect(loadKubeConfig(admin.kubeconfig()));
  const lives = (count) => () => timeLifecycles(admin, WIDGET, viaFinalize(registryOf(client)), count, 16);
  const ms = await alternate({ few: lives(1000), many: lives(10_000) }, 3);
  client.close();
  return [
    { name: 'time for 10,000 objects against 1,000', value: ms.many / ms.few, atMost: 12 },
    { name: 'seconds for 10,000 objects', value: ms.many / 1000 },
  ];
}
