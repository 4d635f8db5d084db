import { field } from '../../base/json';
import { keyProblem } from '../../base/key';
import { quote } from '../../base/text';
import { selectableFields } from './built-in';
import { Refused, unsupported } from './refused';
import type { ServerRequest } from './request';
import type { Stored } from './storage';
import { labelValueProblem } from './validation';

type Test = (object: Stored) => boolean;

const EXISTS = /^(!?)\s*([\w./-]+)$/;
const EQUALS = /^([\w./-]+)\s*(!=|==?)\s*([^\s=!()]*)$/;
const IN_SET = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** Whether an object is in a list's or a watch's namespace, and matches its selectors. */
export function matcherOf({ kind, namespace, query = {}, http }: ServerRequest): Test {
  // A CRD can make any field selectable, so `cluster.client` may use any.
  const fields = http && selectableFields(kind);
  const tests = [
    ...termsOf(query.labelSelector).map(labelTest),
    ...termsOf(query.fieldSelector).map((term) => fieldTest(term, fields)),
  ];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) && tests.every((test) => test(object));
}

function termsOf(selector: string | undefined): string[] {
  return selector ? selector.split(/,(?![^(]*\))/).map((term) => term.trim()) : [];
}

function labelTest(term: string): Test {
  const [, not, key] = EXISTS.exec(term) ?? [];
  if (key) return ({ metadata }) => (field(metadata.labels, key) === undefined) === Boolean(not);
  const [, name, operator, list = ''] = EQUALS.exec(term) ?? IN_SET.exec(term) ?? [];
  const values = list.split(',').map((value) => value.trim());
  if (!name || keyProblem(name) || values.some(labelValueProblem))
    throw new Refused(400, `unable to parse the label selector ${quote(term)}`);
  const wanted = operator !== '!=' && operator !== 'notin';
  return ({ metadata }) => values.includes(field(metadata.labels, name) as string) === wanted;
}

function fieldTest(term: string, allowed: readonly string[] | undefined): Test {
  const [, path, operator, value] = EQUALS.exec(term) ?? [];
  if (!path) throw new Refused(400, `unable to parse the field selector ${quote(term)}`);
  if (allowed && !allowed.includes(path))
    throw unsupported(`a field selector on ${quote(path)}`, `Select by ${allowed.join(', ')} or a label`);
  return (object) => {
    const found = path.split('.').reduce<unknown>(field, object) ?? '';
    return ((typeof found === 'string' ? found : JSON.stringify(found)) === value) === (operator !== '!=');
  };
}
