// The fields of a kubeconfig's entries. `folder` holds the file, and anchors its relative paths.
/* eslint-disable @typescript-eslint/explicit-function-return-type -- the schemas are the types */
import path from 'node:path';
import * as z from 'zod/mini';
import { text } from './file';

const fileIn = (folder: string) =>
  z.pipe(
    text,
    z.transform((file) => file && path.resolve(folder, file)),
  );

export const contextSchema = () =>
  z.object({ cluster: z.pipe(text, z.string()), user: text, namespace: text });

export const clusterSchema = (folder: string) =>
  z.object({
    server: z.string().check(z.trim(), z.minLength(1)),
    'certificate-authority': fileIn(folder),
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.nullish(z.union([z.boolean(), z.stringbool()])),
    'tls-server-name': text,
    'proxy-url': text,
  });

const execSchema = (folder: string) =>
  z.looseObject({
    apiVersion: text,
    // A bare name is looked up in PATH.
    command: z.pipe(
      z.string(),
      z.transform((name) => (name === path.basename(name) ? name : path.resolve(folder, name))),
    ),
    env: z.nullish(z.array(z.object({ name: z.string(), value: text }))),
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
    'as-groups': z.nullish(z.array(z.string())),
    'as-user-extra': z.nullish(z.record(z.string(), z.array(z.string()))),
    exec: z.nullish(execSchema(folder)),
    'auth-provider': z.nullish(z.looseObject({ name: z.string() })),
  });

export type ClusterEntry = Partial<z.output<ReturnType<typeof clusterSchema>>> & { server: string };
export type UserEntry = Partial<z.output<ReturnType<typeof userSchema>>>;
