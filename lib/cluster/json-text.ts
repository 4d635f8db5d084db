// JSON where the bytes matter.
import type { JsonObject } from '../base/json';

/**
 * JSON as Go writes it. The server's JSON patch compares a tested string byte for byte with its own
 * encoding, in which these five characters are escaped.
 */
export function goJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/**
 * An object's JSON with other metadata, and every other byte as it was. Parsing it and writing it out again
 * would round integers above 2^53, which the server then stores, or refuses as a change to a fixed field.
 */
export function withMetadata(source: string, metadata: object): string {
  const { start, end } = findMetadata(source);
  return source.slice(0, start) + JSON.stringify(metadata) + source.slice(end);
}

/** The metadata in an object's JSON. The rest is not parsed: that can take many times the memory of its text. */
export function metadataIn(source: string): JsonObject {
  const { start, end } = findMetadata(source);
  return JSON.parse(source.slice(start, end)) as JsonObject;
}

function findMetadata(source: string): { start: number; end: number } {
  let depth = 0;
  let name = '';
  let start: number | undefined;
  for (let at = 0; at < source.length; at++) {
    const character = source[at];
    if (character === '"') {
      const end = endOfString(source, at);
      if (depth === 1) name = source.slice(at, end + 1);
      at = end;
    } else if (character === '{' || character === '[') {
      if (++depth === 2 && JSON.parse(name) === 'metadata') start = at;
    } else if ((character === '}' || character === ']') && --depth === 1 && start !== undefined) {
      return { start, end: at + 1 };
    }
  }
  throw new TypeError('The JSON has no metadata.');
}

function endOfString(source: string, start: number): number {
  let at = start + 1;
  while (at < source.length && source[at] !== '"') at += source[at] === '\\' ? 2 : 1;
  return at;
}
