import type crypto from 'node:crypto';
import type dns from 'node:dns/promises';
import type http from 'node:http';
import type https from 'node:https';
import type net from 'node:net';
import type tls from 'node:tls';
import type tty from 'node:tty';
import type zlib from 'node:zlib';
import type spawn from 'cross-spawn';
import type debug from 'debug';
import type yaml from 'js-yaml';
import type * as socks from 'socks';
import type which from 'which';

interface Modules {
  crypto: typeof crypto;
  dns: typeof dns;
  http: typeof http;
  https: typeof https;
  net: typeof net;
  tls: typeof tls;
  tty: typeof tty;
  zlib: typeof zlib;
  debug: typeof debug;
  socks: typeof socks;
  spawn: typeof spawn;
  which: typeof which;
  yaml: typeof yaml;
}

/* eslint-disable @typescript-eslint/no-require-imports -- Each name is written out, for bundlers. */
const loaders: { [Name in keyof Modules]: () => unknown } = {
  crypto: () => require('node:crypto') as unknown,
  dns: () => require('node:dns/promises') as unknown,
  http: () => require('node:http') as unknown,
  https: () => require('node:https') as unknown,
  net: () => require('node:net') as unknown,
  tls: () => require('node:tls') as unknown,
  tty: () => require('node:tty') as unknown,
  zlib: () => require('node:zlib') as unknown,
  debug: () => require('debug') as unknown,
  socks: () => require('socks') as unknown,
  spawn: () => require('cross-spawn') as unknown,
  which: () => require('which') as unknown,
  yaml: () => require('js-yaml') as unknown,
};
const loaded: Partial<Modules> = {};

/** One of Node's larger modules or a dependency, loaded at first use so that importing this package stays cheap. */
export function builtin<Name extends keyof Modules>(name: Name): Modules[Name] {
  return (loaded[name] ??= loaders[name]() as Modules[Name]);
}
