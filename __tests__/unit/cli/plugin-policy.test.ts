import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { checkPluginPolicy } from '../../../lib/cli/plugin-policy';
import { tempFolder } from '../../support/connecting';

let home;
beforeEach(() => {
  home = tempFolder();
  for (const folder of ['.kube', 'bin', 'other']) mkdirSync(path.join(home, folder));
  for (const file of ['bin/login', 'other/login']) writeFileSync(path.join(home, file), '', { mode: 0o755 });
});

/** `~` stands for the home folder. */
function check(kuberc, user = { exec: { command: 'login' } }, env = {}) {
  const expand = (text) => text.replaceAll('~', home);
  if (kuberc) writeFileSync(path.join(home, '.kube/kuberc'), expand(kuberc));
  const selection = {
    cluster: { server: 'https://a.invalid' },
    user: JSON.parse(expand(JSON.stringify(user))),
  };
  return () => checkPluginPolicy(selection, { HOME: home, PATH: path.join(home, 'bin'), ...env });
}
const DENY = 'credentialPluginPolicy: DenyAll';
const allow = (entry) => `credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{ ${entry} }]`;

test.each([
  ['there is no kuberc', undefined],
  ['it has no policy', 'kind: Preference'],
  ['each document lists it', `${allow('name: login')}\n---\n---\n${allow('command: login')}`],
  ['all are allowed', 'credentialPluginPolicy: AllowAll'],
  ['its name is listed', allow('name: login')],
  ['its path is listed', allow('command: ~/bin/login')],
  ['the listed name leads to its path', allow('command: login'), { exec: { command: '~/bin/login' } }],
  ['a token makes the plugin idle', DENY, { token: 't', exec: { command: 'login' } }],
  ['kuberc is off', DENY, undefined, { KUBERC: 'off' }],
])('a login goes ahead when %s', (_, kuberc, user = undefined, env = undefined) => {
  expect(check(kuberc, user, env)).not.toThrow();
});

test.each([
  ['all are denied', DENY, 'is DenyAll, which forbids the login plugin login'],
  ['a later document denies all', `apiVersion: kubectl.config.k8s.io/v9\n---\n${DENY}`, 'is DenyAll'],
  ['another is listed', allow('name: logout'), 'is Allowlist'],
  ['its namesake is listed', allow('name: login'), 'is Allowlist', { exec: { command: '~/other/login' } }],
  [
    'its own PATH leads to a namesake',
    allow('name: login'),
    'is Allowlist',
    { exec: { command: 'login', env: [{ name: 'PATH', value: '~/other' }] } },
    { PATH: '' },
  ],
  [
    'an auth provider would run it',
    DENY,
    'is DenyAll',
    { 'auth-provider': { config: { 'cmd-path': 'login' } } },
  ],
  ['the policy is misspelt', 'credentialPluginPolicy: denyall', 'wrong "credentialPluginPolicy"'],
  ['a list has no policy', 'credentialPluginAllowlist: [{ name: login }]', 'not in force'],
  ['kuberc is damaged', `${DENY}\n\t- [`, 'is not valid YAML'],
  ['KUBERC names no file', undefined, 'does not exist', undefined, { KUBERC: '/no/such/kuberc' }],
])('no plugin runs when %s', (_, kuberc, message, user = undefined, env = undefined) => {
  expect(check(kuberc, user, env)).toThrow(message);
});
