// Kubernetes has 64-bit integers, and JSON.parse rounds those above 2^53 without a word. A handler that takes such
// an id for exact cleans up the wrong thing, or finds nothing to clean up.
import { cut, printable } from '../base/text';

/** A field may be a key of a user's map, of which there is no end. */
const MAX_FIELDS = 20;
/** A number with as many digits as 2^53. Hardly any object has one, and only those are searched. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

/** Warns once of each field of each kind that has held such an integer. */
export class LargeIntegers {
  private readonly told = new Set<string>();

  /** `json` is the text that `object` was parsed from. */
  check(kind: string, object: object, json: string): void {
    if (!LONG_NUMBER.test(json)) return;
    for (const path of roundedFields(object)) {
      if (this.told.size === MAX_FIELDS) return;
      const subject = `${printable(path)} of kind ${kind}`;
      if (this.told.has(subject)) continue;
      this.told.add(subject);
      process.emitWarning(
        `kube-finalizers: ${subject} holds an integer above 2^53. JavaScript rounds it, so a handler may see ` +
          'another number than the stored one. Store it as a string.',
        { code: 'KUBE_FINALIZERS_ROUNDED_INTEGER' },
      );
    }
  }
}

/** Such as `spec.disks[].id`. No recursion: the server takes objects that are nested deeper than the stack allows. */
function* roundedFields(object: object): Generator<string> {
  const open: [string, unknown][] = Object.entries(object);
  for (let next = open.pop(); next; next = open.pop()) {
    const [path, value] = next;
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) yield path;
    if (typeof value !== 'object' || value === null) continue;
    for (const [name, child] of Object.entries(value)) {
      open.push([cut(Array.isArray(value) ? `${path}[]` : `${path}.${name}`), child]);
    }
  }
}
