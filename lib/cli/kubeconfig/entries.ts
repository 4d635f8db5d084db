// The fields of a kubeconfig's entries. `folder` holds the file, and anchors its relative paths.
/* eslint-disable @typescript-eslint/explicit-function-return-type -- the schemas are the types */
import path from 'node:path';
import * as v from 'valibot';
import { text } from './file';

const fileIn = (folder: string) =>
  v.nullish(
    v.pipe(
      text.wrapped,
      v.transform((file) => file && path.resolve(folder, file)),
    ),
    '',
  );

export const contextSchema = () =>
  v.object({ cluster: v.pipe(text.wrapped, v.string()), user: text, namespace: text });

export const clusterSchema = (folder: string) =>
  v.object({
    server: v.pipe(v.string(), v.trim(), v.nonEmpty()),
    'certificate-authority': fileIn(folder),
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': v.nullish(v.pipe(v.unknown(), v.parseBoolean())),
    'tls-server-name': text,
    'proxy-url': text,
  });

const execSchema = (folder: string) =>
  v.looseObject({
    apiVersion: text,
    // A bare name is looked up in PATH.
    command: v.pipe(
      v.string(),
      v.transform((name) => (name === path.basename(name) ? name : path.resolve(folder, name))),
    ),
    env: v.nullish(v.array(v.object({ name: v.string(), value: text }))),
  });

export const userSchema = (folder: string) =>
  v.object({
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
    'as-groups': v.nullish(v.array(v.string())),
    'as-user-extra': v.nullish(v.record(v.string(), v.array(v.string()))),
    exec: v.nullish(execSchema(folder)),
    'auth-provider': v.nullish(v.looseObject({ name: v.string() })),
  });

export type ClusterEntry = Partial<v.InferOutput<ReturnType<typeof clusterSchema>>> & { server: string };
export type UserEntry = Partial<v.InferOutput<ReturnType<typeof userSchema>>>;
