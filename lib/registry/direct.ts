// A call outside `reconcileLoop`. Nobody would hear a handler's answer after it, so it waits for the handlers
// that it starts, and none starts once it has returned.
import { toFault } from '../base/fault';
import type { KubeObject } from '../base/object';
import { orAbort, orTimeout } from '../base/time';
import type { Call } from './call';
import { conclude } from './results/report';
import { moment, WAIT_MS } from './state/retry';
import { BRIEF_MS, type Sync } from './sync/sync';
import type { FinalizeResult } from './types';

export async function runDirectly<T extends KubeObject>(sync: Sync<T>): Promise<FinalizeResult<T>> {
  const { call, view, store, started } = sync;
  const { state } = call;
  const isRunning = (): boolean => [...started].some((name) => state.of(name).state.is === 'running');
  // Beside a slow handler the other keys keep their times, but slow keys must not keep the call open by turns.
  const mayRetry = (): boolean => store.acceptsHandlers && isRunning() && sync.slowStarts <= started.size;
  let waitsForSlot = true;
  for (;;) {
    await sync.advance();
    if (waitsForSlot && !isRunning() && isInMovingLine(call)) {
      waitsForSlot = await nextProgress(call, BRIEF_MS);
    } else {
      const result = await conclude(sync);
      if (!(state.progressed || isRunning()) || result.state === 'gone' || call.signal?.aborted)
        return result;
      sync.since = moment();
      const waitMs = Math.min((mayRetry() && result.requeueAfterMs) || WAIT_MS, WAIT_MS);
      if (!(await nextProgress(call, waitMs)) && waitMs === WAIT_MS) await lookAgain(sync);
      sync.mayRetry = mayRetry();
    }
    view.age();
  }
}

/** A queue makes no other call for this name meanwhile, so nothing else would show that the key or its object has gone. */
async function lookAgain({
  call: { services, state, signal },
  view,
  store,
}: Sync<KubeObject>): Promise<void> {
  if (!services.api || state.throttled || signal?.aborted) return;
  try {
    view.see(await store.read(view.object));
  } catch (err) {
    state.obey(toFault(err));
  }
}

/** Slots that have not changed hands lately are kept by slow handlers, and waiting would only hold up the caller. */
function isInMovingLine({ state }: Call): boolean {
  return state.some(
    ({ state: key }) => key.is === 'queued' && performance.now() - key.ticket.slots.movedAt < BRIEF_MS,
  );
}

/** Resolves when a handler answers or a slot comes free. False if the time passed first, or the caller aborted. */
async function nextProgress({ state, signal }: Call, withinMs: number): Promise<boolean> {
  if (state.progressed) return true;
  const listener = state.onProgress;
  const progress = new Promise<true>((resolve) => (state.onProgress = () => resolve(true)));
  const progressed = await orTimeout(orAbort(progress, signal), withinMs).catch(() => false);
  state.onProgress = listener;
  return progressed === true;
}
