import { COLLECTION, keysOf, OURS } from './keys';

/**
 * The control: the same handlers in the same order, with keys written as they often are by hand. It reads
 * the object by name, edits the list, and writes it back with no precondition.
 */
export function naiveReconcile(kubeConfig, { handlers, provision, timeoutMs }) {
  async function request(method, path, body?) {
    const reply = await fetch(`${kubeConfig.getCurrentCluster().server}${COLLECTION}/${path}`, {
      method,
      body: JSON.stringify(body),
      headers: {
        authorization: `Bearer ${kubeConfig.getCurrentUser().token}`,
        'content-type': 'application/merge-patch+json',
      },
      signal: AbortSignal.timeout(timeoutMs),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} gave ${reply.status}`);
    return JSON.parse(text);
  }

  async function editKeys(name, edit) {
    const finalizers = edit(keysOf(await request('GET', name)));
    await request('PATCH', name, { metadata: { finalizers } });
  }

  return async (widget) => {
    const { name, deletionTimestamp } = widget.metadata;
    const held = OURS.filter((key) => keysOf(widget).includes(key));
    if (!deletionTimestamp) {
      if (held.length < OURS.length) await editKeys(name, (keys) => [...new Set([...keys, ...OURS])]);
      return provision(widget);
    }
    for (const key of held) {
      let status;
      const unfinished = await handlers[key](widget, { setStatus: (patch) => (status = patch) });
      if (status) await request('PATCH', `${name}/status`, { status });
      if (unfinished) return unfinished;
      await editKeys(name, (keys) => keys.filter((other) => other !== key));
    }
  };
}
