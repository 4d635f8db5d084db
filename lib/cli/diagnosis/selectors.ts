// Label selectors in their structured form: `matchLabels` and `matchExpressions`.
import { field, isRecord } from '../../base/json';
import { listAt, textAt } from '../fields';

interface Requirement {
  key: string;
  operator: string;
  values: unknown[];
}

/** An absent or empty selector matches everything, as it does on a webhook. */
export function selects(selector: unknown, labels: Record<string, string>): boolean {
  return requirementsOf(selector).every(({ key, operator, values }) => {
    const value = field(labels, key);
    if (operator.endsWith('In')) return values.includes(value) === (operator === 'In');
    return (value !== undefined) === (operator === 'Exists');
  });
}

function requirementsOf(selector: unknown): Requirement[] {
  const labels = field(selector, 'matchLabels');
  return [
    ...Object.entries(isRecord(labels) ? labels : {}).map(([key, value]) => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...listAt(selector, 'matchExpressions').map((entry) => ({
      key: textAt(entry, 'key'),
      operator: textAt(entry, 'operator'),
      values: listAt(entry, 'values'),
    })),
  ];
}
