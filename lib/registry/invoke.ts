import { Fault } from '../base/fault';
import { clone, isRecord, type JsonObject } from '../base/json';
import type { KubeObject } from '../base/object';
import { quote } from '../base/text';
import { onAbort } from '../base/time';
import { type Answer, failure, readAnswer } from './answer';
import type { KeyMemory } from './memory';
import type { Registration } from './registration';
import type { HandlerContext } from './types';

export interface Invocation {
  answer: Answer | { kind: 'timeout' } | { kind: 'aborted' };
  /** The merge patches given to `setStatus`, in order. */
  status: JsonObject[];
}

/** Runs a handler until it answers, outlasts its `timeoutMs`, or the caller aborts. Never rejects. */
export function invoke(
  rule: Registration,
  object: KubeObject,
  memory: KeyMemory,
  caller?: AbortSignal,
): Promise<Invocation> {
  const status: JsonObject[] = [];
  const controller = new AbortController();
  const context: HandlerContext = {
    key: rule.key,
    attempt: ++memory.attempts,
    // Node builds the signal on first use, and that costs more than the rest of this function.
    get signal() {
      return controller.signal;
    },
    setStatus(patch) {
      const json: unknown = isRecord(patch) ? JSON.parse(JSON.stringify(patch)) : patch;
      if (!isRecord(json))
        throw new TypeError(`setStatus takes an object of status fields, not ${quote(json)}`);
      if (Object.keys(json).length > 0) status.push(json);
    },
  };

  return new Promise((resolve) => {
    let forget: (() => void) | undefined = undefined;
    const end = (answer: Invocation['answer']): void => {
      clearTimeout(timer);
      forget?.();
      resolve({ answer, status: [...status] });
    };
    const timer = setTimeout(() => {
      end({ kind: 'timeout' });
      controller.abort(new Fault('HANDLER_TIMEOUT', `${rule.key} timed out after ${rule.timeoutMs} ms.`));
    }, rule.timeoutMs);
    forget = onAbort(caller, () => {
      end({ kind: 'aborted' });
      controller.abort(caller?.reason);
    });
    if (caller?.aborted) return;

    memory.runningSince = Date.now();
    void answerOf(rule, object, context).then((answer) => {
      memory.runningSince = undefined;
      end(answer);
    });
  });
}

async function answerOf(
  { handler }: Registration,
  object: KubeObject,
  context: HandlerContext,
): Promise<Answer> {
  try {
    // A copy each: handlers run side by side, and our patches are built from the original.
    return readAnswer(await handler(clone(object), context));
  } catch (err) {
    return failure(err);
  }
}
