import type crypto from 'node:crypto';
import type http from 'node:http';
import type https from 'node:https';
import type tls from 'node:tls';

interface Builtins {
  crypto: typeof crypto;
  http: typeof http;
  https: typeof https;
  tls: typeof tls;
}

/* eslint-disable @typescript-eslint/no-require-imports -- Each name is written out, for bundlers. */
const loaders: { [Name in keyof Builtins]: () => unknown } = {
  crypto: () => require('node:crypto') as unknown,
  http: () => require('node:http') as unknown,
  https: () => require('node:https') as unknown,
  tls: () => require('node:tls') as unknown,
};
const loaded: Partial<Builtins> = {};

/** One of Node's larger modules, loaded at first use so that importing this package stays cheap. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  return (loaded[name] ??= loaders[name]() as Builtins[Name]);
}
