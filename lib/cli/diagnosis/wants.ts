// A cleanup that fails for want of an object. Controllers pass on the server's words, which name its kind.
import type { Catalog } from '../catalog';
import { typeName } from '../kinds';
import { deleteTime, reportsFor, type KeySummary, type Summary } from './summary';

const OBJECT = String.raw`(?<type>[a-z][\w.-]*) \\?["'\x60]?(?:(?<home>[a-z0-9-]+)/)?(?<name>[a-z0-9][\w.:-]*)\\?["'\x60]?`;
const NOT_FOUND = [
  new RegExp(
    String.raw`(?<![\w.-])${OBJECT}(?: in namespace \S+)?:? (?:was |is )?(?:not found|does not exist)`,
    'gi',
  ),
  new RegExp(String.raw`(?:(?:not|unable to|failed to) find|missing) ${OBJECT}`, 'gi'),
];
const REFUSED = /new content in namespace (\S+) because it is being terminated/;

/** What the controller says that it lacks in the object's own namespace, such as `Secret login`. */
export function wantOf(catalog: Catalog, summary: Summary, { key, reason }: KeySummary): string | undefined {
  const { namespace } = summary;
  const all = reportsFor(summary, key);
  // What it said before the deletion may be out of date, and counts only if it has said nothing since.
  const since = all.filter(({ time }) => !time || Date.parse(time) >= Date.parse(deleteTime(summary)));
  const said = [reason ?? '', ...(since.length > 0 ? since : all).map(({ message }) => message)];
  for (const text of namespace ? said : []) {
    if (REFUSED.exec(text)?.[1] === namespace) return 'a new object';
    const other = /\bnamespace:? \\?["']?([a-z0-9-]+)/i.exec(text)?.[1];
    for (const { groups = {} } of NOT_FOUND.flatMap((form) => [...text.slice(0, 1024).matchAll(form)])) {
      const { type = '', name = '', home = other ?? namespace } = groups;
      const word = type.toLowerCase().replace(/\..*/, '');
      const kind = catalog.kinds.find(({ plural, singular }) => word === plural || word === singular);
      // A Bucket's controller that finds no bucket is speaking of the cloud's.
      if (kind?.namespaced && typeName(kind) !== typeName(summary) && home === namespace)
        return `${kind.kind} ${name}`;
    }
  }
  return undefined;
}
