// The webhooks, policies and validation rules that stop a key's removal, or an object's deletion.
import type { Blocker, Fault } from '../../../base/fault';
import { describeBlocker } from '../../../base/server-messages';
import { textAt, valueAt } from '../../fields';
import { pluralName, typeName, versionsOf } from '../../kinds';
import { kubectl } from '../../suggest';
import type { Detailed } from '../details';
import type { Note } from '../notes';
import type { ClusterReader } from '../reader';
import { changedNote, configurationName, refusedNote, subjectOf, within } from './refused';
import { serviceName, serviceProblem } from '../services';
import { type Answer, dryRun } from './dry-run';
import { type AdmissionCheck, applies, listChecks, type Write } from './rules';

/** A denial may depend on the object, so a few of each kind are tried. If they agree, so do the rest. */
const MAX_DRY_RUNS = 5;

export interface Blocked {
  notes: Note[];
  /** Whether it stops everyone. A denial of our dry run may not apply to the controller. */
  forEveryone: boolean;
}

export class Admission {
  private readonly tries = new Map<string, (Answer | undefined)[]>();

  constructor(private readonly reader: ClusterReader) {}

  /** By the configuration alone: the webhooks on this write that cannot be reached. It sends no write. */
  async expected(found: Detailed, write: Write): Promise<Blocked> {
    const notes = await this.deadWebhooks(await this.checksOn(found, write), write);
    return { notes, forEveryone: notes.length > 0 };
  }

  /** The same for a write that Kubernetes or a controller is trying already, confirmed by a dry run. */
  async actual(found: Detailed, key?: string): Promise<Blocked> {
    const write: Write = { operation: key === undefined ? 'DELETE' : 'UPDATE' };
    const checks = await this.checksOn(found, write);
    const answer = await this.answerFor(found, checks, key);
    if (answer === 'allowed') return { notes: [], forEveryone: false };
    const { flags, catalog, conversionFailures } = this.reader.session;
    if (answer === 'undone') return { notes: [changedNote(flags, checks)], forEveryone: false };
    const blocker = answer?.details?.blocker;
    const [served] = versionsOf(catalog, found.kind);
    if (blocker?.type === 'conversion' && served && !conversionFailures.has(pluralName(served)))
      conversionFailures.set(pluralName(served), { words: answer?.details?.serverMessage });
    const dead = await this.deadWebhooks(
      checks.filter(({ webhook }) => webhook !== blocker?.name),
      write,
    );
    const refused = answer && (await this.explain(answer, write, checks, found));
    return {
      notes: refused ? [refused, ...dead] : dead,
      forEveryone: dead.length > 0 || (answer !== undefined && !blocker?.denied),
    };
  }

  /** Names the configuration behind a refusal, and the fix. Undefined unless admission or validation refused. */
  async explain(
    { code, details }: Fault,
    write: Write,
    likely: readonly AdmissionCheck[] = [],
    found?: Detailed,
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
      ? this.denial(blocker, check, write)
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
  ): Promise<Answer | undefined> {
    const id = JSON.stringify([
      typeName(found.kind),
      key,
      checks.map((check) => [check.configuration.name, check.webhook]),
    ]);
    const answers = this.tries.get(id) ?? [];
    this.tries.set(id, answers);
    const last = answers.at(-1);
    // A webhook that does not answer fails every object, and each try can take its whole timeout.
    if (typeof last === 'object' && last.details?.blocker?.denied === false) return last;
    if (answers.length >= MAX_DRY_RUNS || answers.includes(undefined)) {
      const gists = answers.map((answer) => (typeof answer === 'object' ? answer.details?.problem : answer));
      if (new Set(gists).size === 1) return last;
      return answers.includes('allowed') ? 'allowed' : undefined;
    }
    answers.push(await dryRun(this.reader, found, key));
    return answers.at(-1);
  }

  private async deadWebhooks(checks: readonly AdmissionCheck[], write: Write): Promise<Note[]> {
    const notes: Note[] = [];
    for (const check of checks) {
      if (!check.webhook || textAt(check.spec, 'failurePolicy') === 'Ignore') continue;
      const problem = await serviceProblem(this.reader, valueAt(check.spec, 'clientConfig'));
      if (problem) notes.push(this.outage(check.webhook, check, write, problem));
    }
    return notes;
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

  private denial(blocker: Blocker, check: AdmissionCheck | undefined, write: Write): Note {
    const name = describeBlocker(blocker) + (check?.webhook ? within(check) : '');
    const commands = check
      ? [kubectl(this.reader.session.flags, 'get', configurationName(check), '-o', 'yaml')]
      : [];
    const advice = `Change the object so that ${describeBlocker(blocker)} allows the write, or have that exempt it${check ? ':' : '.'}`;
    return { message: `${name} denies ${subjectOf(write)}, when tried as you`, next: { advice, commands } };
  }
}
