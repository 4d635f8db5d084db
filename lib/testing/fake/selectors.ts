import { field } from '../../base/json';
import type { ApiRequest } from '../../cluster/transport';
import { Refused, type Stored } from './storage';

type Test = (object: Stored) => boolean;

const EXISTS = /^(!?)\s*([\w./-]+)$/;
const EQUALS = /^([\w./-]+)\s*(!=|==?)\s*([^\s=!()]*)$/;
const IN_SET = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** Whether an object is in a list's or a watch's namespace, and matches its selectors. */
export function matcherOf({ namespace, query = {} }: ApiRequest): Test {
  const tests = [
    ...termsOf(query.labelSelector).map(labelTest),
    ...termsOf(query.fieldSelector).map(fieldTest),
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
  if (!name) throw new Refused(400, 'unable to parse the label selector');
  const values: unknown[] = list.split(',').map((value) => value.trim());
  const wanted = operator !== '!=' && operator !== 'notin';
  return ({ metadata }) => values.includes(field(metadata.labels, name)) === wanted;
}

/** A server allows only a few fields of each kind. The fake has no schemas, so it allows any. */
function fieldTest(term: string): Test {
  const [, path, operator, value] = EQUALS.exec(term) ?? [];
  if (!path) throw new Refused(400, 'unable to parse the field selector');
  return (object) => {
    const found = path.split('.').reduce<unknown>(field, object) ?? '';
    return ((typeof found === 'string' ? found : JSON.stringify(found)) === value) === (operator !== '!=');
  };
}
