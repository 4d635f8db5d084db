// A dispatcher with no informer, and a stand-in for a registry.
import { currentContext } from '../../../lib/base/context';
import { Dispatcher } from '../../../lib/controller/dispatcher';
import { takes } from './loop-support';

export const copy = (name, resourceVersion = '1', more = {}) => ({
  metadata: { name, uid: name, resourceVersion, ...more },
});

/** `answer` gets the object and its job. `jobs` has each name's latest job. */
export function start(answer = () => undefined, { workers = 16, signal, onGone } = {}) {
  const [log, jobs, onError] = [[], {}, jest.fn()];
  function reconcile(object) {
    const { name } = object.metadata;
    log.push(name);
    return answer(object, (jobs[name] = currentContext().job));
  }
  const dispatcher = new Dispatcher({
    loop: { workers, elastic: false },
    reconcile,
    signal,
    onError,
    onGone,
  });
  return { dispatcher, jobs, onError, order: () => log.join('') };
}

/** A registry whose repair takes 100 ms, and then asks for `requeueAfterMs`. */
export function participantOf(requeueAfterMs?) {
  const log = [];
  const repair = {
    run: () => takes(100)().then(() => (log.push('ran'), { requeueAfterMs })),
    abandon: () => log.push('abandoned'),
  };
  return { log, departed: ({ onlyForget }) => (onlyForget ? void log.push('forgot') : repair) };
}
