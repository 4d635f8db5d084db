// An operator as a process, measured from outside through Linux's /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const MS_PER_TICK = 10;

/**
 * Starts the command, calls `work` once it has printed FIRST, and then stops it.
 * `work` gets { firstMs, cpuMs(), megabytes(field) }, where `field` is VmRSS or VmHWM.
 */
export async function withProcess([program, ...args], env, work) {
  const startedAt = performance.now();
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  const died = closed.then(([code]) => Promise.reject(new Error(`${program} ended early, with ${code}.`)));
  const proc = (file) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  const meter = {
    cpuMs() {
      const [user, system] = proc('stat').split(') ').at(-1).split(' ').slice(11);
      return (Number(user) + Number(system)) * MS_PER_TICK;
    },
    megabytes: (field) => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(proc('status'))[1]) / 1024,
  };
  const first = new Promise((resolve) =>
    createInterface(child.stdout).on('line', (line) => line === 'FIRST' && resolve()),
  );
  try {
    await inTime(Promise.race([first, died]), `${program} to print FIRST`);
    const firstMs = performance.now() - startedAt;
    return await inTime(Promise.race([work({ ...meter, firstMs }), died]), `${program} to do its work`);
  } finally {
    child.kill('SIGTERM');
    await closed;
  }
}

function inTime(promise, what) {
  const late = once(AbortSignal.timeout(120_000), 'abort');
  return Promise.race([promise, late.then(() => Promise.reject(new Error(`Waited 2 minutes for ${what}.`)))]);
}
