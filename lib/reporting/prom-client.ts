/* eslint-disable @typescript-eslint/no-require-imports -- Bundlers let a `require` in a `try` be missing. */
import type * as client from 'prom-client';
import { Fault } from '../base/fault';

type PromClient = typeof client;

/** prom-client goes on as @prometheus-io/client. These are the ones that are installed, the old name first. */
export function loadPromClients(): [PromClient, ...PromClient[]] {
  const found: PromClient[] = [];
  let cause: unknown;
  try {
    found.push(require('prom-client') as PromClient);
  } catch (err) {
    cause = err;
  }
  try {
    found.push(require('@prometheus-io/client') as PromClient);
  } catch {
    // One of the two is enough.
  }
  const [first, ...others] = found;
  if (first) return [first, ...others];
  throw new Fault(
    'INVALID_OPTION',
    "Cannot find module 'prom-client' or '@prometheus-io/client', or cannot load it. " +
      'kube-finalizers/prometheus needs one of the two: npm install prom-client',
    { cause },
  );
}
