// Counts one skipped key in the global registry, and one in a registry of the user's own.
import { register, Registry } from '@prometheus-io/client';
import { prometheusObserver } from 'kube-finalizers/prometheus';

const registry = new Registry();
const object = { apiVersion: 'v1', kind: 'Widget', name: 'w', uid: 'u' };
for (const observe of [prometheusObserver(), prometheusObserver({ registry })])
  observe({ type: 'skipped', key: 'a.example.com/key', object, message: '' });
console.log(await register.metrics(), await registry.metrics());
