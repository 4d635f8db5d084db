// The fields of a kubeconfig. Each schema is built when it is needed, so that importing the package stays cheap.
// `folder` holds the file, and anchors its relative paths.
/* eslint-disable @typescript-eslint/explicit-function-return-type -- the schemas are the types */
import path from 'node:path';
import * as z from 'zod/mini';
import type { Cluster } from '../server';

/** YAML reads an unquoted `2024` as a number, `true` as a boolean, and an empty value as null. */
const word = () =>
  z.pipe(
    z.nullish(z.union([z.string(), z.number(), z.boolean()])),
    z.transform((value) => String(value ?? '')),
  );

const mapped = <T>(change: (value: string) => T) => z.pipe(word(), z.transform(change));
const text = () => mapped((value) => value || undefined);
const fileIn = (folder: string) => mapped((file) => (file ? path.resolve(folder, file) : undefined));
const flag = () => z.nullish(z.union([z.boolean(), z.stringbool()]));

/** Node would ignore a certificate that is not PEM, and then blame the server's. */
const pemData = () =>
  text().check(z.refine((data) => !data || Buffer.from(data, 'base64').includes('-----BEGIN ')));

// An entry is checked only when it is used, so that a broken context does not spoil the others.
const entries = () => z.nullish(z.array(z.looseObject({ name: text() })));

export const fileSchema = () =>
  z.object({ 'current-context': text(), clusters: entries(), users: entries(), contexts: entries() });

export const contextSchema = () =>
  z.object({ cluster: z.pipe(text(), z.string()), user: text(), namespace: text() });

export const clusterSchema = (folder: string) =>
  z.object({
    server: z.string().check(z.trim(), z.minLength(1)),
    'certificate-authority': fileIn(folder),
    'certificate-authority-data': pemData(),
    'insecure-skip-tls-verify': flag(),
    'tls-server-name': text(),
    'proxy-url': text(),
    'disable-compression': flag(),
    extensions: entries(),
  });

/** Without a `folder`, a relative command is left as it is. */
export const execSchema = (folder?: string) =>
  z.object({
    apiVersion: text(),
    // A bare name is looked up in PATH.
    command: z.pipe(
      z.string().check(z.minLength(1)),
      z.transform((name) => (!folder || name === path.basename(name) ? name : path.resolve(folder, name))),
    ),
    args: z.nullish(z.array(word())),
    env: z.nullish(z.array(z.object({ name: z.string(), value: word() }))),
    installHint: text(),
    interactiveMode: text(),
    provideClusterInfo: flag(),
  });

export const userSchema = (folder: string) =>
  z.object({
    token: text(),
    tokenFile: fileIn(folder),
    username: text(),
    password: text(),
    'client-certificate': fileIn(folder),
    'client-certificate-data': pemData(),
    'client-key': fileIn(folder),
    'client-key-data': pemData(),
    as: text(),
    'as-uid': text(),
    'as-groups': z.nullish(z.array(z.string())),
    'as-user-extra': z.nullish(z.record(z.string(), z.array(z.string()))),
    exec: z.nullish(execSchema(folder)),
    'auth-provider': z.nullish(
      z.object({ name: z.string(), config: z.nullish(z.record(z.string(), z.unknown())) }),
    ),
  });

export function clusterFrom(entry: ClusterEntry): Cluster {
  return {
    server: entry.server,
    proxyUrl: entry['proxy-url'],
    caData: entry['certificate-authority-data'],
    caFile: entry['certificate-authority'],
    skipTLSVerify: entry['insecure-skip-tls-verify'] === true,
    disableCompression: entry['disable-compression'] === true,
  };
}

export type ConfigFile = z.output<ReturnType<typeof fileSchema>> & { path: string };
export type ClusterEntry = Partial<z.output<ReturnType<typeof clusterSchema>>> & { server: string };
export type UserEntry = Partial<z.output<ReturnType<typeof userSchema>>>;
export type ExecEntry = z.output<ReturnType<typeof execSchema>>;
export type AuthProviderEntry = NonNullable<UserEntry['auth-provider']>;
