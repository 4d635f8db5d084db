import { handlers, provision } from './handlers';
import { COLLECTION, keysOf, MERGE, OURS } from './keys';
import { rawRequest } from './raw-request';

/**
 * The control: the same handlers in the same order, with keys written as they often are by hand. It reads
 * the object by name, edits the list, and writes it back with no precondition.
 */
export function runNaive(settings, inOwnLoop) {
  async function request(method, path, body?) {
    const reply = await rawRequest(settings, method, `${COLLECTION}/${path}`, body, MERGE);
    if (!reply.ok) throw new Error(`${method} gave ${reply.status}`);
    return JSON.parse(reply.text);
  }

  async function editKeys(name, edit) {
    const finalizers = edit(keysOf(await request('GET', name)));
    await request('PATCH', name, { metadata: { finalizers } });
  }

  inOwnLoop(async (widget) => {
    const { name, deletionTimestamp } = widget.metadata;
    const held = OURS.filter((key) => keysOf(widget).includes(key));
    if (!deletionTimestamp) {
      if (held.length < OURS.length) await editKeys(name, (keys) => [...new Set([...keys, ...OURS])]);
      return provision(widget);
    }
    for (const key of held) {
      let status;
      const unfinished = await handlers[key](widget, { key, setStatus: (patch) => (status = patch) });
      if (status) await request('PATCH', `${name}/status`, { status });
      if (unfinished) return unfinished;
      await editKeys(name, (keys) => keys.filter((other) => other !== key));
    }
  });
}
