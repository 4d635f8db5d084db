import { unique } from '../support/admin';
import { inParallel, time } from './measure';
import { finalizeTo } from './registry';

/**
 * The milliseconds that a contender takes to add three keys to `count` objects and to remove them again.
 * Creating and deleting the objects is the user's part, and is not timed.
 */
export async function timeLifecycles(admin, resource, { add, remove }, count, width) {
  const namespace = await admin.namespace();
  const create = () =>
    admin.create({ ...resource, metadata: { namespace, name: unique(), labels: { app: 'bench' } } });
  const live = await inParallel(Array(count), 16, create);
  const adding = await time(() => inParallel(live, width, add));
  await inParallel(live, 16, (object) => admin.delete(object));
  const terminating = (await admin.list(resource, namespace)).map((object) => ({ ...resource, ...object }));
  if (terminating.length !== count) throw new Error('some objects did not get their keys');
  const removing = await time(() => inParallel(terminating, width, remove));
  if ((await admin.list(resource, namespace)).length > 0) throw new Error('some objects kept their keys');
  return adding + removing;
}

export function viaFinalize(finalizers) {
  return {
    add: (object) => finalizeTo('live', finalizers, object),
    remove: (object) => finalizeTo('finalized', finalizers, object),
  };
}
