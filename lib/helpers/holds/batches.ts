// What the callers that share a request have in common.
import { onAbort } from '../../base/time';
import type { Api } from '../../cluster/api';

const WAIT_STEP_MS = 2;

/** Counts the calls that are under way. They may soon join a batch, so it can be worth waiting for them. */
export class Calls {
  count = 0;

  async during<R>(call: () => Promise<R>): Promise<R> {
    this.count++;
    try {
      return await call();
    } finally {
      this.count--;
    }
  }
}

/** Waits until the batch is full, but no longer than `maxMs`. */
export async function gather(api: Api, maxMs: number, isFull: () => boolean): Promise<void> {
  for (let ms = WAIT_STEP_MS; ms <= maxMs && !isFull(); ms += WAIT_STEP_MS)
    await api.transport.pause(WAIT_STEP_MS);
}

/** Callers share a batch's requests, so no one caller's signal may cancel them. */
export function whenAllAbort(batch: readonly { signal: AbortSignal | undefined }[]): {
  signal: AbortSignal;
  dispose: () => void;
} {
  const controller = new AbortController();
  let waiting = batch.length;
  const cancels = batch.map(({ signal }) =>
    onAbort(signal, () => {
      if (--waiting === 0) controller.abort(signal?.reason);
    }),
  );
  // A leader's signal checks its deadline when it is read, so each read is passed on.
  Object.defineProperty(controller.signal, 'aborted', {
    get: () => batch.every(({ signal }) => signal?.aborted),
  });
  return { signal: controller.signal, dispose: () => cancels.forEach((cancel) => cancel()) };
}
