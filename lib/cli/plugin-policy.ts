// kubectl's `credentialPluginPolicy`, which says what programs a kubeconfig may run. It is a preference of the
// person at the command line, kept in their kuberc file, so the library does not read it.
import os from 'node:os';
import path from 'node:path';
import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import { field } from '../base/json';
import { findProgram } from '../base/programs';
import { credentialsInUse } from '../cluster/kubeconfig/credentials';
import { checked, readYamlFile } from '../cluster/kubeconfig/file';
import type { Selection } from '../cluster/kubeconfig/select';

const entry = z.nullish(z.string());
const policySchema = z.object({
  credentialPluginPolicy: z.nullish(z.enum(['', 'AllowAll', 'DenyAll', 'Allowlist'])),
  // kubectl 1.35 says `name`, and later releases `command`.
  credentialPluginAllowlist: z.nullish(z.array(z.object({ name: entry, command: entry }))),
});

/** Throws if the login would run a program that the policy forbids, or if the policy cannot be read. */
export function checkPluginPolicy(selection: Selection, env: NodeJS.ProcessEnv = process.env): void {
  const { exec, 'auth-provider': provider } = credentialsInUse(selection);
  const commands = [
    exec?.command,
    provider?.config?.['cmd-path'],
    field(provider?.config?.exec, 'command'),
  ].filter((command) => typeof command === 'string');
  if (commands.length === 0 || env.KUBERC === 'off' || env.KUBECTL_KUBERC === 'false') return;

  const file = env.KUBERC || path.join(env.HOME || os.homedir(), '.kube', 'kuberc');
  const documents = readYamlFile(file, 'kuberc');
  if (!documents && env.KUBERC)
    throw new Fault('INVALID_OPTION', `KUBERC names ${file}, which does not exist. Correct it, or unset it.`);
  // A PATH in the kubeconfig could lead to another program of the same name.
  const pluginEnv = Object.fromEntries((exec?.env ?? []).map(({ name, value }) => [name, value]));
  // kubectl obeys the first document that its own version can read. That may be any of them, so we obey them all.
  for (const document of documents ?? []) {
    const { policy, names } = policyIn(document, file);
    if (!policy || policy === 'AllowAll') continue;
    const allowed = names.map((name) => findProgram(name, env));
    const forbidden = commands.find((command) => !allowed.includes(findProgram(command, env, pluginEnv)));
    if (forbidden === undefined) continue;
    throw new Fault(
      'LOGIN_FAILED',
      `The credentialPluginPolicy in ${file} is ${policy}, which forbids the login plugin ${forbidden} of ` +
        `${selection.origin}. If you trust it, allow it there in credentialPluginAllowlist.`,
    );
  }
}

function policyIn(document: unknown, file: string): { policy: string | null | undefined; names: string[] } {
  const preferences = checked(policySchema, document ?? {}, `The kuberc ${file}`, 'Correct it');
  const { credentialPluginPolicy: policy, credentialPluginAllowlist: allowlist } = preferences;
  if (allowlist && policy !== 'Allowlist') {
    const fix = 'Set credentialPluginPolicy to Allowlist, or remove the list';
    throw new Fault(
      'INVALID_OPTION',
      `The kuberc ${file} has a credentialPluginAllowlist that is not in force. ${fix}.`,
    );
  }
  return { policy, names: (allowlist ?? []).map(({ name, command }) => command ?? name ?? '') };
}
