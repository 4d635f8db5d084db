import { BACKUP, DNS, pollMsOf, VOLUME } from './keys';
import { cloud } from './line';

export const DNS_IS_DOWN = 'the DNS provider is down';

export const provision = async (widget, signal?) =>
  void (await cloud('provision', widget, undefined, signal));

// Each status value is the uid that it is meant for, which gives away a write to a namesake.
export const handlers = {
  async [BACKUP](widget, { setStatus, signal }) {
    const done = (await cloud('remove', widget, BACKUP, signal)) === 'done';
    setStatus({ [done ? 'backedUp' : 'backingUp']: widget.metadata.uid });
    if (!done) return { requeueAfterMs: pollMsOf(widget), message: 'the backup is running' };
  },
  async [VOLUME](widget, { signal }) {
    await cloud('remove', widget, VOLUME, signal);
  },
  async [DNS](widget, { signal }) {
    if ((await cloud('remove', widget, DNS, signal)) === 'failed') throw new Error(DNS_IS_DOWN);
  },
};
