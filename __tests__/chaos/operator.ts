// One operator process. Errors are the weather here, so each set-up drops them.
import { send } from './line';
import { runRecommended } from './recommended';
import { runReleased } from './released';

const settings = JSON.parse(process.env.CHAOS_OPERATOR);
// eslint-disable-next-line @typescript-eslint/no-require-imports
const library = require(settings.library);

import('@kubernetes/client-node').then((clientNode) => {
  const kubeConfig = new clientNode.KubeConfig();
  kubeConfig.loadFromString(settings.kubeconfig);
  send({ type: 'ready' });
  return (settings.strict ? runRecommended : runReleased)(library, kubeConfig, settings, clientNode);
});
