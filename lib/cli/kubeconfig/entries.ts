// The fields of a kubeconfig's entries. `folder` holds the file, and anchors its relative paths.
/* eslint-disable @typescript-eslint/explicit-function-return-type -- the schemas are the types */
import path from 'node:path';
import { z } from 'zod';
import { text } from './file';

const fileIn = (folder: string) => text.transform((file) => file && path.resolve(folder, file));

export const contextSchema = () => z.object({ cluster: text.pipe(z.string()), user: text, namespace: text });

export const clusterSchema = (folder: string) =>
  z.object({
    server: z.string().trim().min(1),
    'certificate-authority': fileIn(folder),
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.union([z.boolean(), z.stringbool()]).nullish(),
    'tls-server-name': text,
    'proxy-url': text,
  });

const execSchema = (folder: string) =>
  z.looseObject({
    apiVersion: text,
    // A bare name is looked up in PATH.
    command: z
      .string()
      .transform((name) => (name === path.basename(name) ? name : path.resolve(folder, name))),
    env: z.array(z.object({ name: z.string(), value: text })).nullish(),
  });

export const userSchema = (folder: string) =>
  z.object({
    token: text,
    tokenFile: fileIn(folder),
    username: text,
    password: text,
    'client-certificate': fileIn(folder),
    'client-certificate-data': text,
    'client-key': fileIn(folder),
    'client-key-data': text,
    as: text,
    'as-uid': text,
    'as-groups': z.array(z.string()).nullish(),
    'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
    exec: execSchema(folder).nullish(),
    'auth-provider': z.looseObject({ name: z.string() }).nullish(),
  });

export type ClusterEntry = Partial<z.output<ReturnType<typeof clusterSchema>>> & { server: string };
export type UserEntry = Partial<z.output<ReturnType<typeof userSchema>>>;
