import fc from 'fast-check';

export const record = (model) => fc.record(model, { noNullPrototype: true });

export const oneOf = (...values) => fc.constantFrom(...values);

/** Otherwise undefined. */
export const sometimes = (arbitrary, oneIn: number) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });

export const listOf = (arbitrary, maxLength: number, minLength = 0) =>
  fc.array(arbitrary, { minLength, maxLength, size: 'max' });
