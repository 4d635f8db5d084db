/* eslint-disable @typescript-eslint/no-require-imports -- Bundlers let a `require` in a `try` be missing. */
import type * as client from 'prom-client';
import { Fault } from '../base/fault';

type PromClient = typeof client;

/** prom-client goes on as @prometheus-io/client. Whichever is installed serves, and the old name if both are. */
export function loadPromClient(): PromClient {
  try {
    return require('prom-client') as PromClient;
  } catch (cause) {
    try {
      return require('@prometheus-io/client') as PromClient;
    } catch {
      throw new Fault(
        'INVALID_OPTION',
        "Cannot find module 'prom-client' or '@prometheus-io/client', or cannot load it. " +
          'kube-finalizers/prometheus needs one of the two: npm install prom-client',
        { cause },
      );
    }
  }
}
