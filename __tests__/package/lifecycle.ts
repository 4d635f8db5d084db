import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { adminFor, WIDGET } from '../support/admin';
import { run, shellIn } from '../support/installed';
import { until } from '../support/until';

const BUCKET = 'storage.example.com/bucket';
const DNS = 'dns.example.com/record';
const SHOWN = "Error (code SERVFAIL). The controller's log has the rest";

/** Runs consumer/operator.mjs and the installed command through whole lifecycles on a real server. */
export async function expectLifecycle(consumer, { kubeconfigPath, kubectl, node = process.execPath }) {
  const admin = adminFor(kubeconfigPath);
  const namespace = await admin.namespace();
  const configMap = await admin.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name: 'listed' },
  });

  const operator = spawn(node, ['operator.mjs', kubeconfigPath, namespace], { cwd: consumer });
  const closed = once(operator, 'close');
  let output = '';
  for (const stream of [operator.stdout, operator.stderr]) stream.on('data', (chunk) => (output += chunk));
  const eventually = (check) =>
    until(() => {
      if (operator.exitCode !== null) throw new Error(`The operator ended early:\n${output}`);
      return check();
    });
  const printed = (line) => eventually(() => output.includes(`${line}\n`));

  try {
    await printed('applied listed');
    expect(await admin.keys(configMap)).toEqual(['config.example.com/copy']);
    const widget = await admin.create({
      ...WIDGET,
      metadata: { namespace, name: 'watched' },
      spec: { dnsIsDown: true },
    });
    await printed('applied watched');
    expect(await admin.keys(widget)).toEqual([BUCKET, DNS]);

    await Promise.all([admin.delete(configMap), admin.delete(widget)]);
    await printed('gone listed');
    expect(output).toContain('cleaned listed');
    await eventually(async () => (await admin.get(widget)).metadata.annotations?.[`pending.${DNS}`]);
    await eventually(() => output.includes('DNS is down'));
    expect(await admin.get(widget)).toMatchObject({
      metadata: { finalizers: [DNS], annotations: { [`pending.${DNS}`]: `failed: ${SHOWN}` } },
      status: { phase: 'Emptied' },
    });
    const event = await eventually(
      async () => (await admin.list({ apiVersion: 'v1', kind: 'Event' }, namespace))[0],
    );
    expect(event).toMatchObject({
      type: 'Warning',
      message: `${DNS}: ${SHOWN}`,
      involvedObject: { uid: widget.metadata.uid },
    });

    await expectCommand(shellIn(consumer, { node, env: { KUBECONFIG: kubeconfigPath } }), kubectl, widget);

    await admin.patch(widget, { spec: { dnsIsDown: false } });
    await printed('gone watched');
    expect(output).toContain('cleaned watched');
    expect(await admin.get(widget)).toBeUndefined();

    // Once the loops have stopped, nothing of ours may hold the process open.
    operator.stdin.end();
    await until(() => operator.exitCode !== null);
    expect(operator.exitCode).toBe(0);
  } finally {
    operator.kill('SIGKILL');
    await closed;
    admin.close();
  }
}

async function expectCommand(shell, kubectl, { metadata: { namespace, name, uid } }) {
  const { items } = JSON.parse(await run('kube-finalizers', ['stuck', '-n', namespace, '-o', 'json'], shell));
  expect(items).toMatchObject([
    {
      uid,
      finalizers: [{ key: DNS, manager: 'widget-operator', reason: expect.stringContaining(SHOWN) }],
    },
  ]);
  expect(await run(kubectl, ['finalizers', 'why', `widget/${name}`, '-n', namespace], shell)).toContain(
    'SERVFAIL',
  );
}
