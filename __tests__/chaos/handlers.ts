import { BACKUP, DNS, EXPORT, pollMsOf, VOLUME, wantedBy, WHOLE } from './keys';
import { cloud } from './line';

export const provision = async (widget, signal?) => void (await cloud({ verb: 'provision' }, widget, signal));

const remove = (key, widget, { key: as, continues, signal }) =>
  cloud({ verb: 'remove', key, as, continues }, widget, signal);

// Each status value is the uid that it is meant for, which gives away a write to a namesake.
export const handlers = {
  async [BACKUP](widget, context) {
    const done = (await remove(BACKUP, widget, context)) === 'done';
    context.setStatus({ [done ? 'backedUp' : 'backingUp']: widget.metadata.uid });
    if (!done) return { requeueAfterMs: pollMsOf(widget), message: 'the backup is running' };
  },
  [EXPORT]: async (widget, context) => void (await remove(EXPORT, widget, context)),
  [VOLUME]: async (widget, context) => void (await remove(VOLUME, widget, context)),
  async [DNS](widget, context) {
    if ((await remove(DNS, widget, context)) === 'failed') throw new Error('the DNS provider is down');
  },
  async [WHOLE](widget, { key, signal, setStatus }) {
    const steps = [DNS, BACKUP, VOLUME].filter((step) => wantedBy(widget).includes(step));
    for (const [index, step] of steps.entries()) {
      const unfinished = await handlers[step](widget, { key, signal, setStatus, continues: index > 0 });
      if (unfinished) return unfinished;
    }
  },
};
