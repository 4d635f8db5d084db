// The webhooks, policies and validation rules that stop a key's removal, or an object's deletion.
import type { Blocker, Fault } from '../../../base/fault';
import { describeBlocker } from '../../../base/server-messages';
import { listAt, textAt, valueAt } from '../../fields';
import { pluralName, typeName, versionsOf } from '../../kinds';
import { kubectl } from '../../suggest';
import type { Detailed } from '../details';
import type { Note } from '../notes';
import type { ClusterReader } from '../reader';
import {
  configurationName,
  refusedNote,
  showCommand,
  subjectOf,
  suspectNote,
  unnamedNote,
  within,
} from './refused';
import { serviceName, serviceProblem } from '../services';
import { type Answer, dryRun } from './dry-run';
import { type AdmissionCheck, applies, listChecks, type Write } from './rules';

/** A denial may depend on the object, so a few with each key are tried. If they agree, so do the rest. */
const MAX_DRY_RUNS = 5;
const MAX_DRY_RUNS_FOR_KIND = 10;

export interface Blocked {
  notes: Note[];
  /** Whether it stops the controller. A denial of a dry run as the user may not apply to that. */
  stops: boolean;
}

export class Admission {
  private readonly tries = new Map<string, { key: string | undefined; answer: Answer | undefined }[]>();

  constructor(private readonly reader: ClusterReader) {}

  /** By the configuration alone: the webhooks on this write that cannot be reached. It sends no write. */
  async expected(found: Detailed, write: Write): Promise<Blocked> {
    return this.deadWebhooks(await this.checksOn(found, write), write);
  }

  /**
   * The same for a write that Kubernetes or a controller is trying already, confirmed by a dry run. Admission may
   * treat people and controllers differently, so it is also tried as the controller's `account`.
   */
  async actual(found: Detailed, key?: string, account?: string): Promise<Blocked> {
    const write: Write = { operation: key === undefined ? 'DELETE' : 'UPDATE' };
    const checks = await this.checksOn(found, write);
    const ours = await this.answerFor(found, checks, key);
    const mayDiffer = account && checks.length > 0 && ours !== undefined && !isOutage(ours);
    const theirs = mayDiffer ? await this.answerFor(found, checks, key, account) : undefined;
    const answer = theirs ?? ours;
    const who = theirs ? 'its controller' : 'you';
    if (answer === 'allowed') return this.deadWebhooks(theirs ? [] : checks.filter(exemptsUsers), write);
    const { flags, catalog, conversionFailures } = this.reader.session;
    if (typeof answer === 'string') {
      const note = unnamedNote(flags, answer, write, checks, who);
      return {
        notes: note ? [note] : [],
        stops: note !== undefined && (answer !== 'undone' || Boolean(theirs)),
      };
    }
    const blocker = answer?.details?.blocker;
    const [served] = versionsOf(catalog, found.kind);
    if (blocker?.type === 'conversion' && served && !conversionFailures.has(pluralName(served)))
      conversionFailures.set(pluralName(served), { words: answer?.details?.serverMessage });
    const dead = await this.deadWebhooks(
      checks.filter(({ webhook }) => webhook !== blocker?.name),
      write,
    );
    const refused = answer && (await this.explain(answer, write, checks, found, who));
    return {
      notes: refused ? [refused, ...dead.notes] : dead.notes,
      stops: dead.stops || (answer !== undefined && (!blocker?.denied || Boolean(theirs))),
    };
  }

  /** Names the configuration behind a refusal, and the fix. Undefined unless admission or validation refused. */
  async explain(
    { code, details }: Fault,
    write: Write,
    likely: readonly AdmissionCheck[] = [],
    found?: Detailed,
    who = 'you',
  ): Promise<Note | undefined> {
    const blocker = details?.blocker;
    if (code === 'REJECTED' && details && !blocker)
      return refusedNote(this.reader.session, details, write, likely, found);
    if (!blocker || blocker.type === 'conversion') return undefined;
    const check = [...likely, ...(await listChecks(this.reader))].find(({ webhook, configuration }) =>
      blocker.type === 'webhook'
        ? webhook === blocker.name
        : configuration.kind === blocker.type && configuration.name === blocker.name,
    );
    const note = blocker.denied
      ? this.denial(blocker, check, write, who)
      : this.outage(
          blocker.name,
          check,
          write,
          await serviceProblem(this.reader, valueAt(check?.spec, 'clientConfig')),
        );
    return { ...note, serverMessage: details.serverMessage };
  }

  private async checksOn(found: Detailed, write: Write): Promise<AdmissionCheck[]> {
    const checks = await listChecks(this.reader);
    return checks.filter((check) => applies(this.reader, check, found, write));
  }

  private async answerFor(
    found: Detailed,
    checks: AdmissionCheck[],
    key?: string,
    account?: string,
  ): Promise<Answer | undefined> {
    const names = checks.map((check) => [check.configuration.name, check.webhook]);
    const id = JSON.stringify([typeName(found.kind), key === undefined, account !== undefined, names]);
    const all = this.tries.get(id) ?? [];
    this.tries.set(id, all);
    // A webhook that does not answer fails every object, and each try can take its whole timeout.
    const outage = all.find(({ answer }) => answer && isOutage(answer));
    if (outage) return outage.answer;
    const answers = all.flatMap((one) => (one.key === key ? [one.answer] : []));
    if (
      all.length >= MAX_DRY_RUNS_FOR_KIND ||
      answers.length >= MAX_DRY_RUNS ||
      answers.includes(undefined)
    ) {
      const gists = answers.map((answer) => (typeof answer === 'object' ? answer.details?.problem : answer));
      if (new Set(gists).size === 1) return answers.at(-1);
      return answers.includes('allowed') ? 'allowed' : undefined;
    }
    const answer = await dryRun(this.reader, found, key, account);
    all.push({ key, answer });
    return answer;
  }

  /** Only the server can tell whether `matchConditions` send it a write, so such a webhook is only suspected. */
  private async deadWebhooks(checks: readonly AdmissionCheck[], write: Write): Promise<Blocked> {
    const blocked: Blocked = { notes: [], stops: false };
    for (const check of checks) {
      if (!check.webhook || textAt(check.spec, 'failurePolicy') === 'Ignore') continue;
      const problem = await serviceProblem(this.reader, valueAt(check.spec, 'clientConfig'));
      if (!problem) continue;
      const isSure = listAt(check.spec, 'matchConditions').length === 0;
      const { flags } = this.reader.session;
      blocked.notes.push(
        isSure
          ? this.outage(check.webhook, check, write, problem)
          : suspectNote(flags, check, write, problem),
      );
      blocked.stops ||= isSure;
    }
    return blocked;
  }

  private outage(
    name: string,
    check: AdmissionCheck | undefined,
    write: Write,
    problem: string | undefined,
  ): Note {
    const { flags } = this.reader.session;
    const message = `webhook ${name}${within(check)} blocks ${subjectOf(write)}: ${problem ?? 'it does not answer'}`;
    if (!check) {
      const advice = `Repair webhook ${name}, or delete the configuration that lists it. An administrator can find that with:`;
      const kinds = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
      return { message, next: { advice, commands: [kubectl(flags, 'get', kinds, '-o', 'yaml')] } };
    }
    const server = serviceName(valueAt(check.spec, 'clientConfig')) || 'the server';
    const advice = `Bring back ${server} for webhook ${name}. If it was uninstalled, delete its configuration, which ends all its checks:`;
    return { message, next: { advice, commands: [kubectl(flags, 'delete', configurationName(check))] } };
  }

  private denial(blocker: Blocker, check: AdmissionCheck | undefined, write: Write, who: string): Note {
    const name = describeBlocker(blocker) + (check?.webhook ? within(check) : '');
    const commands = check ? [showCommand(this.reader.session.flags, check)] : [];
    const advice = `Change the object so that ${describeBlocker(blocker)} allows the write, or have that exempt it${check ? ':' : '.'}`;
    return {
      message: `${name} denies ${subjectOf(write)}, when tried as ${who}`,
      next: { advice, commands },
    };
  }
}

function isOutage(answer: Answer): boolean {
  return answer === 'hangs' || (typeof answer === 'object' && answer.details?.blocker?.denied === false);
}

function exemptsUsers({ spec }: AdmissionCheck): boolean {
  return listAt(spec, 'matchConditions').some((one) => /userInfo|authorizer/.test(textAt(one, 'expression')));
}
