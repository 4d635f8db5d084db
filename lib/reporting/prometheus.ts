import type { Registry } from 'prom-client';
import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import { parseOptions } from '../base/validate';
import { loadPromClients } from './prom-client';
import type { FinalizerEvent, PendingKey } from './types';

export interface PrometheusOptions {
  /** A `Registry` of prom-client or @prometheus-io/client. Default: that package's global one, if only one is installed. */
  registry?: { getSingleMetric(name: string): unknown; registerMetric(metric: never): void } | undefined;
}

const [{ Counter, Gauge, Histogram, register }, otherClient] = loadPromClients();

type Observer = (event: FinalizerEvent) => void;

interface Tracked {
  labels: { kind: string; key: string };
  /** By uid. */
  pending: Map<string, { reason: PendingKey['reason']; since: number; paused: boolean }>;
}

const DURATION = 'kube_finalizers_handler_duration_seconds';

const optionsSchema = z.strictObject({
  registry: z.optional(
    z.custom<Registry>(
      (value) => typeof (value as Partial<Registry> | null)?.getSingleMetric === 'function',
      'must be a prom-client Registry',
    ),
  ),
});

// A registered symbol on the first metric, so that another installed copy of this package finds the observer.
const OBSERVER = Symbol.for('kube-finalizers.prometheus-observer');

/**
 * A function for the `observe` option that keeps Prometheus metrics. Any number of registries may share it,
 * and asking again for the same prom-client registry gives the same function.
 *
 * @example
 * createFinalizers({ client, observe: prometheusObserver() });
 */
export function prometheusObserver(options: PrometheusOptions = {}): (event: FinalizerEvent) => void {
  const { registry = globalRegistry() } = parseOptions(optionsSchema, options, 'prometheusObserver');
  const existing = registry.getSingleMetric(DURATION);
  if (existing) return observerOf(existing);

  const registers = [registry];
  const tracked = new Map<string, Tracked>();
  const duration = new Histogram({
    name: DURATION,
    help: 'How long cleanup handlers ran, by outcome: done, waiting or failed.',
    labelNames: ['kind', 'key', 'outcome'],
    buckets: [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120],
    registers,
  });
  const givenUp = new Counter({
    name: 'kube_finalizers_given_up_total',
    help: 'Keys removed by giveUpAfterMs with their cleanup unfinished.',
    labelNames: ['kind', 'key'],
    registers,
  });
  const skipped = new Counter({
    name: 'kube_finalizers_skipped_total',
    help: 'Keys that went without their handler: a deletion overtook them, or they were removed by force.',
    labelNames: ['kind', 'key'],
    registers,
  });
  registerGauges(registers, tracked);

  const observe: Observer = (event) => {
    const labels = { kind: event.object.kind, key: event.key };
    const id = `${labels.kind} ${labels.key}`;
    let series = tracked.get(id);
    if (!series) {
      tracked.set(id, (series = { labels, pending: new Map() }));
      // increase() misses a counter's first step unless it has seen the zero.
      givenUp.inc(labels, 0);
      skipped.inc(labels, 0);
    }
    const uid = event.object.uid || `${event.object.namespace ?? ''}/${event.object.name}`;
    if (event.type === 'handled')
      duration.observe({ ...labels, outcome: event.outcome }, event.durationMs / 1000);
    if (event.type === 'gaveUp') givenUp.inc(labels);
    if (event.type === 'skipped') skipped.inc(labels);
    if (event.type === 'cleared' || event.type === 'skipped') series.pending.delete(uid);
    if (event.type === 'pending') {
      const since = event.deletedAt ?? series.pending.get(uid)?.since ?? Date.now();
      series.pending.set(uid, {
        reason: event.reason,
        since,
        paused: event.paused === true,
      });
    }
  };
  Object.defineProperty(duration, OBSERVER, { value: observe });
  return observe;
}

/** With both packages, a guess could leave the registry that the program serves empty, and its alerts silent. */
function globalRegistry(): Registry {
  if (!otherClient) return register;
  throw new Fault(
    'INVALID_OPTION',
    'prometheusObserver: both prom-client and @prometheus-io/client are installed, and each has a global ' +
      'registry. Pass the one that you serve as `registry`: prometheusObserver({ registry: register }).',
  );
}

function observerOf(metric: object): Observer {
  if (OBSERVER in metric) return metric[OBSERVER] as Observer;
  throw new Fault(
    'INVALID_OPTION',
    `prometheusObserver: the registry already has another metric named ${DURATION}. Pass another \`registry\`.`,
  );
}

function registerGauges(registers: Registry[], tracked: ReadonlyMap<string, Tracked>): void {
  new Gauge({
    name: 'kube_finalizers_pending_objects',
    help: 'Objects on which this key is unfinished, by reason: waiting, blocked or failed.',
    labelNames: ['kind', 'key', 'reason'],
    registers,
    collect() {
      for (const { labels, pending } of tracked.values()) {
        const counts = { waiting: 0, blocked: 0, failed: 0 };
        for (const { reason } of pending.values()) counts[reason]++;
        for (const [reason, count] of Object.entries(counts)) this.set({ ...labels, reason }, count);
      }
    },
  });
  new Gauge({
    name: 'kube_finalizers_oldest_pending_age_seconds',
    help: 'Time since the deletion of the oldest object on which this key is unfinished and not paused; 0 if there is none.',
    labelNames: ['kind', 'key'],
    // Across the workers of a Node cluster, prom-client would add the ages up.
    aggregator: 'max',
    registers,
    collect() {
      const now = Date.now();
      for (const { labels, pending } of tracked.values()) {
        // Never later than now: the server's clock may be ahead of ours.
        let oldest = now;
        for (const { since, paused } of pending.values()) if (!paused) oldest = Math.min(oldest, since);
        this.set(labels, (now - oldest) / 1000);
      }
    },
  });
}
