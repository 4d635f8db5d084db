// Finalizes the ConfigMaps of a namespace under OpenTelemetry, and prints each request with its parent span.
// It runs in a process of its own, since the instrumentation hooks Node's `require`, which jest replaces.
const { context, trace } = require('@opentelemetry/api');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} = require('@opentelemetry/sdk-trace-node');

const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();
new HttpInstrumentation().setTracerProvider(provider);

const { once } = require('node:events');
const http = require('node:http');
const { setTimeout: delay } = require('node:timers/promises');
const { connect, createFinalizers, loadKubeConfig, reconcileLoop, watch } = require('../../../lib');

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };

/** `keys` has the options of each key, and `ms`, which is how long its handler takes. */
module.exports = async function traced({ kubeconfigPath, cloudPort, namespace, objects, keys, loop }) {
  const client = connect(loadKubeConfig({ path: kubeconfigPath }));
  const finalizers = createFinalizers({ client });
  for (const [key, { ms = 0, ...options }] of Object.entries(keys)) {
    async function handler({ metadata }) {
      const [reply] = await once(
        http.get(`http://127.0.0.1:${cloudPort}/cloud/${metadata.name}`),
        'response',
      );
      await Promise.all([reply.toArray(), delay(ms)]);
    }
    finalizers.register(key, handler, options);
  }

  const reconciles = new Map();
  function reconcile(object) {
    const span = trace.getTracer('test').startSpan('reconcile', { root: true });
    reconciles.set(span.spanContext().spanId, object.metadata.name);
    return context
      .with(trace.setSpan(context.active(), span), () => finalizers.finalize(object))
      .finally(() => span.end());
  }

  if (loop) {
    const left = new Set(objects.map(({ metadata }) => metadata.name));
    const running = reconcileLoop(watch(client, CONFIG_MAP, { namespace }), reconcile, {
      onGone: ({ metadata }) => left.delete(metadata.name),
    });
    while (left.size > 0) await delay(20);
    await running.stop();
  } else {
    await Promise.all(objects.map(reconcile));
  }

  await provider.forceFlush();
  const requests = exporter.getFinishedSpans().flatMap(({ attributes, parentSpanContext }) => {
    const url = attributes['url.full'] ?? attributes['http.url'];
    const [, to, object] = /\/(cloud|configmaps)\/([^/?]+)/.exec(url) ?? [];
    return to ? [{ to, object, url, reconcileOf: reconciles.get(parentSpanContext?.spanId) }] : [];
  });
  console.log(JSON.stringify(requests));
};
