// Label selectors in their structured form: `matchLabels` and `matchExpressions`.
import { field, isRecord } from '../../base/json';
import { listAt, textAt } from '../fields';

/** An absent or empty selector matches everything, as it does on a webhook. */
export function selects(selector: unknown, labels: Record<string, string>): boolean {
  const wanted = field(selector, 'matchLabels');
  return (
    Object.entries(isRecord(wanted) ? wanted : {}).every(([key, value]) => field(labels, key) === value) &&
    listAt(selector, 'matchExpressions').every((expression) => {
      const [value, operator] = [field(labels, textAt(expression, 'key')), textAt(expression, 'operator')];
      if (operator.endsWith('In'))
        return listAt(expression, 'values').includes(value) === (operator === 'In');
      return (value !== undefined) === (operator === 'Exists');
    })
  );
}
