// One operator process. It sets no `onError`, so what it prints is the log that an administrator reads.
/* eslint-disable @typescript-eslint/no-require-imports */
import { WIDGET } from '../support/admin';
import { NAMESPACE } from './keys';
import { send } from './line';
import { runNaive } from './naive';
import { runInOwnLoop, runUnderLeader } from './set-ups';

const settings = JSON.parse(process.env.CHAOS_OPERATOR);
const library = require(settings.library);

/** Only the set-ups that use client-node wait for it to load. */
function loadOwnLoop() {
  const { KubeConfig } = require('@kubernetes/client-node');
  const { customInformer, ownLoop } = require('../support/own-loop');
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(settings.kubeconfig);
  return (reconcile) => ownLoop(customInformer(kubeConfig, WIDGET, NAMESPACE), reconcile);
}

const inOwnLoop = settings.ownLoop && loadOwnLoop();
send({ type: 'ready' });
if (settings.naive) runNaive(settings, inOwnLoop);
else if (inOwnLoop) void runInOwnLoop(library, settings, inOwnLoop);
else void runUnderLeader(library, settings);
