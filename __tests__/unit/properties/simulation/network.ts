// What lies between the operator's processes and the cluster.
import { AsyncLocalStorage } from 'node:async_hooks';
import { sleep } from '../../../../lib/base/time';
import { apiOf, createClient } from '../../../../lib/cluster/client';
import { judgeWrite } from './judge-write';
import { RESOURCE, type World } from './world';

/** The `finalize` call that a request or a handler belongs to, known without trusting what it says. */
export const calls = new AsyncLocalStorage();

export const never = () => new Promise<never>(() => undefined);

const HOT_LOOP = 500;

export class Network {
  private readonly forecast;
  private burst = { at: 0, requests: 0 };

  constructor(
    private readonly world: World,
    private readonly scenario,
    private readonly strike: (what: string) => void,
  ) {
    this.forecast = scenario.weather.flatMap((first) => [
      first,
      ...Array(first.answer ? first.times - 1 : 0).fill({ answer: first.answer }),
    ]);
  }

  next() {
    return (!this.world.calm && this.forecast.shift()) || {};
  }

  /** A client for one process. After a crash it sends and hears nothing, but a request under way may land. */
  clientFor(process: { dead: boolean }) {
    const { transport } = apiOf(this.world.cluster.client);
    return createClient({
      serve: (resource) => transport.serve(resource),
      pause: (ms) => transport.pause(ms),
      close: () => undefined,
      send: async (request) => {
        if (process.dead || this.isHot()) return never();
        if (request.kind.kind !== RESOURCE.kind) return transport.send(request);
        const { rival, answer, lateMs, replyLateMs, strikes } = this.next();
        try {
          if (lateMs) await sleep(lateMs, request.signal);
          if (rival && !this.world.calm) this.world.rival(rival);
          const reply = this.deliver(transport, request, answer);
          if (strikes) this.strike(strikes);
          if (replyLateMs) await Promise.allSettled([reply, sleep(replyLateMs, request.signal)]);
          return await reply;
        } finally {
          if (process.dead) await never();
        }
      },
    });
  }

  // The fake serves a request before `send` returns, so nothing comes between `before` and `after`.
  private async deliver(transport, request, answer) {
    const { world, scenario } = this;
    const call = calls.getStore();
    const before = world.current;
    const lift = answer && world.cluster.inject({ answer });
    const replying = transport.send(request);
    lift?.();
    const label = `${request.verb}${request.subresource ? ' status' : ''}${answer ? ` (${answer})` : ''}`;
    if (world.record(label)) {
      judgeWrite(world, scenario, call, before, world.current);
      if (!world.current && scenario.lastKey === 'update') {
        world.demand(request.verb === 'update', "with `lastKey: 'update'`, no patch makes the server delete");
        world.reached.add('last key by update');
      }
      if (answer === 'lost') world.reached.add('lost reply to a stored write');
    } else {
      world.log(label);
    }
    if (request.verb === 'patch' && before && before.metadata.uid !== call.uid)
      world.reached.add('patch meets a namesake');

    const reply = await replying;
    if (reply.status === 422) world.reached.add('failed test');
    // The removal of the last key is answered, but never stored.
    if (reply.status === 200 && !reply.body.metadata.finalizers) call.lastReply = reply.body;
    return reply;
  }

  private isHot() {
    if (this.burst.at !== Date.now()) this.burst = { at: Date.now(), requests: 0 };
    this.world.demand(++this.burst.requests !== HOT_LOOP, 'requests do not go on without a pause');
    return this.burst.requests >= HOT_LOOP;
  }
}
