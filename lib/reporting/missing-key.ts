// What a key says while it waits for an earlier key that its object lacks. The command reads this back, so the
// words "waiting for <key>, which is missing" are a stored format. The rest is for people.
import { keyProblem } from '../base/key';
import { groupOf, type ObjectRef } from '../base/object';
import { cut, shellWord } from '../base/text';

/** A handler's own message, which follows `waiting: ` or `failed: `, may use the same words. */
const PHRASE = /(?<!waiting: |failed: )\bwaiting for (\S{1,317}), which is missing/;

/** It is longer than other explanations, and must not be cut: its command has to stay whole. */
export function missingKeyMessage({ apiVersion, kind, namespace, name }: ObjectRef, key: string): string {
  const type = [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join('.');
  const words = [`${type}/${name}`, ...(namespace ? ['-n', namespace] : []), '--key', key];
  return (
    `waiting for ${key}, which is missing: the object was deleted before that key was added, or someone ` +
    `removed it. To skip its cleanup, run \`kubectl finalizers remove ${words.map(shellWord).join(' ')}\`. ` +
    'To run it, register it with `catchUp: true`, but only if no later key has started.'
  );
}

/** The key that such a message names. Anyone who can edit the object can write one, so it must be a valid key. */
export function missingKeyIn(explanation: string): string | undefined {
  const key = PHRASE.exec(explanation)?.[1];
  return key?.includes('/') && !keyProblem(key) ? key : undefined;
}

/** A key's message within its usual length. Only the one about a missing key is longer. */
export function cutMessage(message: string): string {
  return missingKeyIn(message) === undefined ? cut(message) : message;
}
