import { builtin } from './builtin';
import * as z from 'zod/mini';
import { Fault } from './fault';
import { groupOf, type Resource } from './object';
import { quote } from './text';
import { parseOptions, resourceSchema } from './validate';

const DOMAIN = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const NAME = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;
const MAX_DOMAIN = 253;
const MAX_NAME = 63;

/** Why Kubernetes would refuse this as a finalizer or annotation name, or undefined if it would not. */
export function keyProblem(key: string): string | undefined {
  const parts = key.split('/', 3);
  if (parts.length > 2) return 'it has more than one slash';
  const name = parts.pop() ?? '';
  const domain = parts.pop();
  if (domain !== undefined) {
    if (domain.length > MAX_DOMAIN) return `its domain is over ${MAX_DOMAIN} characters`;
    if (!DOMAIN.test(domain)) return 'its domain must be a lower-case DNS name';
  }
  if (name.length > MAX_NAME) return `its name is over ${MAX_NAME} characters`;
  if (NAME.test(name)) return undefined;
  return "its name must be letters, digits, '-', '_' and '.', and start and end with a letter or digit";
}

/** Throws unless the key is legal. Keys that are only ever removed or waited for may lack a domain. */
export function assertKey(key: unknown, domain: 'required' | 'optional'): asserts key is string {
  let problem = typeof key === 'string' ? keyProblem(key) : 'it is not a string';
  if (!problem && domain === 'required' && !(key as string).includes('/')) problem = 'it has no domain';
  if (!problem) return;
  throw new Fault(
    'INVALID_KEY',
    `${quote(key)} is not a valid finalizer key: ${problem}. Write it like "storage.example.com/bucket".`,
  );
}

// Named one by one, since operators that can be uninstalled also use domains under k8s.io and kubernetes.io.
const CONTROL_PLANE_KEYS = [
  'kubernetes',
  'orphan',
  'foregroundDeletion',
  'customresourcecleanup.apiextensions.k8s.io',
  'batch.kubernetes.io/job-tracking',
  'networking.k8s.io/service-cidr-finalizer',
  'resource.kubernetes.io/delete-protection',
  'scheduling.k8s.io/podgroup-protection',
];

/** Throws unless the key is legal and may be removed without its controller's say. */
export function assertRemovable(key: unknown): asserts key is string {
  assertKey(key, 'optional');
  if (!CONTROL_PLANE_KEYS.includes(key) && !key.startsWith('kubernetes.io/')) return;
  const fix = "Name only your operator's keys";
  throw new Fault(
    'INVALID_KEY',
    `${quote(key)} belongs to Kubernetes, which removes it when that is safe. ${fix}.`,
    { key },
  );
}

/**
 * A key for a kind, the same in every release and for every API version: `<kind>.<group>/<purpose>`.
 *
 * @example
 * finalizerKey({ apiVersion: 'demo.example.com/v1', kind: 'Bucket' }); // 'bucket.demo.example.com/finalizer'
 * finalizerKey({ apiVersion: 'v1', kind: 'Secret' }, 'backup'); // 'secret.core/backup'
 */
export function finalizerKey(resource: Resource, purpose = 'finalizer'): string {
  parseOptions(
    z.object({ resource: resourceSchema, purpose: z.string() }),
    { resource, purpose },
    'finalizerKey',
  );
  const domain = `${resource.kind.toLowerCase()}.${groupOf(resource.apiVersion) || 'core'}`;
  const key = `${fitDomain(domain)}/${purpose}`;
  assertKey(key, 'required');
  return key;
}

// A legal group may leave no room for the kind. The hash keeps such keys distinct.
function fitDomain(domain: string): string {
  if (domain.length <= MAX_DOMAIN) return domain;
  const hash = builtin('crypto').createHash('sha256').update(domain).digest('hex').slice(0, 16);
  return `${domain.slice(0, 200).replace(/[.-]+$/, '')}.${hash}`;
}
