// Kubernetes' ExecCredential protocol. client-node has it too, but gives the plugin no cluster information,
// cannot stop it, and throws its standard error with any tokens in it.
import type { RequestOptions } from 'node:https';
import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod/mini';
import type { Fault } from '../../base/fault';
import { findProgram } from '../../base/programs';
import { publicText } from '../../base/text';
import type { ClusterEntry, ExecEntry } from '../kubeconfig/entries';
import { parseYaml } from '../kubeconfig/file';
import { isTerminal, type PluginRun, runPlugin } from './plugin-process';
import { type Credentials, loginFailed, type LoginLimits } from './source';

const DEFAULT_API_VERSION = 'client.authentication.k8s.io/v1beta1';
/** The cluster's extension that holds settings for the plugin. */
const EXTENSION = 'client.authentication.k8s.io/exec';
const SECRET_NAME = /token|secret|pass|key|credential/i;
/** A long run of letters and digits: a token, even with nothing around it that says so. */
const OPAQUE = /(?<![\w+=-])(?=[\w+=-]*\d)[\w+=-]{24,}/g;
const MAX_READ_LENGTH = 2 ** 14;
const QUOTED_END_LENGTH = 300;

interface Credential {
  token?: string | null | undefined;
  clientCertificateData?: string | null | undefined;
  clientKeyData?: string | null | undefined;
  expirationTimestamp?: string | null | undefined;
}

/** One user's exec plugin for one cluster. Its answer is kept until it expires or is refused. */
export class ExecPlugin {
  private credential: Credential | undefined;

  constructor(
    private readonly exec: ExecEntry,
    private readonly cluster: ClusterEntry,
    private readonly origin: string,
  ) {}

  /** Adds the plugin's token or certificate to options that already hold the cluster's `ca`. */
  async complete(options: RequestOptions, limits: LoginLimits): Promise<Credentials> {
    if (!this.credential || expiryOf(this.credential) <= Date.now())
      this.credential = await this.ask(options, limits);
    const { token, clientCertificateData: cert, clientKeyData: key } = this.credential;
    if (token) options.headers = Object.assign(options.headers ?? {}, { Authorization: `Bearer ${token}` });
    if (cert && key) Object.assign(options, { cert, key });
    return { options, expiresAt: expiryOf(this.credential) };
  }

  forget(): void {
    this.credential = undefined;
  }

  private async ask({ ca }: RequestOptions, limits: LoginLimits): Promise<Credential> {
    const {
      apiVersion = DEFAULT_API_VERSION,
      command,
      args,
      interactiveMode,
      provideClusterInfo,
    } = this.exec;
    const interactive = interactiveMode !== 'Never' && isTerminal(0);
    const cluster = provideClusterInfo ? clusterInfo(this.cluster, ca) : undefined;
    const env = {
      ...process.env,
      ...Object.fromEntries((this.exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({
        kind: 'ExecCredential',
        apiVersion,
        spec: { cluster, interactive },
      }),
    };
    // Node would look only in the PATH that the kubeconfig gives the plugin. kubectl looks in its own.
    const program = findProgram(command, process.env, env);
    const run = await runPlugin({ command: program, args: args ?? [], env, interactive }, limits);
    const credential = run.ending.type === 'succeeded' ? credentialIn(run.stdout) : undefined;
    if (credential) return credential;
    throw this.failure(run, env);
  }

  private failure({ ending, stdout, stderr }: PluginRun, env: NodeJS.ProcessEnv): Fault {
    const { args, installHint } = this.exec;
    // By mistake, it may be a whole command line.
    const command = publicText(this.exec.command);
    const named = [...Object.entries(env), ...flagsIn(args ?? [])];
    const secrets = named.flatMap(([name, value]) => (SECRET_NAME.test(name) && value) || []);
    const words = redacted(stderr, [...secrets, credentialIn(stdout)?.token ?? '']);
    const fault = (problem: string, fix?: string): Fault =>
      loginFailed(
        this.origin,
        `its exec plugin ${command} ${problem}${words && `, and said: "${words}"`}`,
        fix,
      );
    switch (ending.type) {
      case 'unstarted': {
        const hint = publicText(installHint ?? '', 600).replace(/\.$/, '');
        const fix = hint || "Install it, or correct the user's exec.command";
        return loginFailed(this.origin, `could not start its exec plugin ${command} (${ending.code})`, fix);
      }
      case 'late':
        return fault(
          `took over ${ending.limitMs} ms`,
          'Run it by hand to see what it waits for, or raise `timeoutMs` in connect() (--request-timeout for the command)',
        );
      case 'failed':
        return fault(`failed (${ending.how})`);
      case 'aborted':
        return fault('was stopped');
      default:
        return fault('printed no ExecCredential with a token, or with a certificate and its key');
    }
  }
}

/** The name and value of each `--name=value` or `--name value`. */
function flagsIn(args: readonly string[]): [string, string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const [, name, value = args[index + 1]] = /^(-[^=]+)(?:=([^]*))?$/.exec(arg) ?? [];
    return name && value && !value.startsWith('--') ? [[name, value]] : [];
  });
}

function expiryOf({ expirationTimestamp }: Credential): number {
  // A time that cannot be read counts as past.
  return expirationTimestamp ? Date.parse(expirationTimestamp) || 0 : Infinity;
}

/** Fields that are not set are left out, as kubectl leaves them out. */
function clusterInfo(cluster: ClusterEntry, ca: RequestOptions['ca']): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca.toString()).toString('base64'),
    'proxy-url': cluster['proxy-url'] || undefined,
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === EXTENSION)?.extension ?? null,
  };
}

function credentialIn(stdout: string): Credential | undefined {
  const text = z.nullish(z.string());
  const status = z.object({
    token: text,
    clientCertificateData: text,
    clientKeyData: text,
    expirationTimestamp: text,
  });
  try {
    const credential = z.object({ status }).parse(parseYaml(stdout)[0]).status;
    const { token, clientCertificateData: cert, clientKeyData: key } = credential;
    return (token || cert) && !cert === !key ? credential : undefined;
  } catch {
    // Either parser's error may quote a token.
    return undefined;
  }
}

/** A plugin's standard error on one line. The reason may come first, before a usage text, or last, after a trace. */
function redacted(stderr: string, secrets: readonly string[]): string {
  const known = secrets.filter((secret) => secret.length >= 6).sort((a, b) => b.length - a.length);
  const masked = known.reduce((text, secret) => text.replaceAll(secret, '[redacted]'), stderr);
  const plain = stripVTControlCharacters(masked);
  const text = publicText(plain, MAX_READ_LENGTH).replace(OPAQUE, '[redacted]');
  if (text.length <= 2 * QUOTED_END_LENGTH) return text;
  return `${text.slice(0, QUOTED_END_LENGTH)} … ${text.slice(-QUOTED_END_LENGTH)}`;
}
