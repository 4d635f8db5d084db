import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { selectContext } from '../../../lib/cluster/kubeconfig/select';

let home;
beforeEach(() => (home = mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-cli-'))));
afterEach(() => rmSync(home, { recursive: true }));

function write(name, content) {
  const file = path.join(home, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

const select = (files, flags = {}, env = {}) =>
  selectContext(
    { ...flags, names: { path: '--kubeconfig', context: '--context' } },
    { HOME: home, KUBECONFIG: files.join(path.delimiter), ...env },
    path.join(home, 'account'),
  );

const yaml = (name) => `current-context: ${name}
contexts:
- name: ${name}
  context: { cluster: c, user: u, namespace: ns-${name} }
clusters:
- name: c
  cluster: { server: "https://${name}.invalid" }
users:
- name: u
  user:
    token: secret-${name}
`;

describe('choosing a context', () => {
  it('lets the first definition win, and skips missing and empty files', () => {
    const files = [
      path.join(home, 'absent'),
      '',
      write('empty', ''),
      write('a', yaml('a')),
      write('b', yaml('b')),
    ];
    expect(select(files)).toMatchObject({ context: 'a', namespace: 'ns-a', user: { token: 'secret-a' } });
    expect(select(files, { context: 'b' })).toMatchObject({
      namespace: 'ns-b',
      cluster: { server: 'https://a.invalid' },
    });
  });

  it('joins entries across files, and resolves each path against the file that holds it', () => {
    const files = [
      write('one/config', 'current-context: x\ncontexts: [{ name: x, context: { cluster: c, user: u } }]'),
      write(
        'two/config',
        'clusters: [{ name: c, cluster: { server: "https://c.invalid", certificate-authority: ca } }]',
      ),
      write('three/config', 'users: [{ name: u, user: { client-key: ../key, exec: { command: aws } } }]'),
    ];
    expect(select(files)).toMatchObject({
      cluster: { 'certificate-authority': path.join(home, 'two/ca') },
      user: { 'client-key': path.join(home, 'key'), exec: { command: 'aws' } },
    });
  });

  it('uses --kubeconfig alone, and never falls back from it or from KUBECONFIG', () => {
    write('.kube/config', yaml('home'));
    const [a, b, absent] = [write('a', yaml('a')), write('b', yaml('b')), path.join(home, 'absent')];
    expect(select([]).context).toBe('home');
    expect(() => select([a], { path: b, context: 'a' })).toThrow(
      'no context "a". Pass --context with one of: b.',
    );
    expect(() => select([a], { path: absent })).toThrow(`No kubeconfig found at ${absent}`);
    expect(() => select([absent])).toThrow(`No kubeconfig found at ${absent}`);
  });

  it("uses a Pod's service account only when nothing else is asked for", () => {
    const env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    expect(() => select([], {}, env)).toThrow('No kubeconfig found');
    const tokenFile = write('account/token', 't');
    write('account/namespace', 'shop\n');
    expect(select([], {}, env)).toMatchObject({
      cluster: { server: 'https://[::1]:6443' },
      user: { tokenFile },
      namespace: 'shop',
    });
    expect(select([write('a', yaml('a'))], {}, env).context).toBe('a');
    expect(() => select([], { context: 'prod' }, env)).toThrow('No kubeconfig found');
    expect(() => select([], { path: path.join(home, 'absent') }, env)).toThrow('No kubeconfig found');
  });

  it("takes a Pod's namespace for a context that names none, as kubectl does", () => {
    const env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    write('account/token', 't');
    write('account/namespace', 'shop');
    const bare = write('bare', yaml('a').replace(', namespace: ns-a', ''));
    expect(select([bare], {}, env)).toMatchObject({ context: 'a', namespace: 'shop' });
    expect(select([bare]).namespace).toBeUndefined();
    expect(select([write('a', yaml('a'))], {}, env).namespace).toBe('ns-a');
  });

  it.each([
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['big-endian UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['a second document', (text) => `---\n${text}---\n`],
    ['a repeated field', (text) => `current-context: other\n${text}`],
    ['a broken entry that is not used', (text) => `${text}- name: other\n  user: 7\n`],
  ])('reads a file with %s', (_, change) => {
    expect(select([write('a', change(yaml('a')))])).toEqual(select([write('a', yaml('a'))]));
  });

  it('reads a name that looks like a number', () => {
    expect(select([write('a', yaml('2024'))]).context).toBe('2024');
  });

  it.each([
    [yaml('a').replace('current-context: a', ''), 'no current context. Pass --context with one of: a.'],
    [yaml('a').replace('cluster: c,', 'cluster: d,'), 'no cluster "d"'],
    [yaml('a').replace('user: u,', 'user: v,'), 'no user "v"'],
    [yaml('a').replace('server', 'sever'), 'missing or wrong "server"'],
    [yaml('a').replace('token: ', 'token: *'), 'not valid YAML at line 11'],
    ['{ "current-context": "a"\n  "users": [] }', 'not valid JSON at line 2'],
    [`\`\`\`yaml\n${yaml('a')}\`\`\``, 'Remove the ``` lines'],
    [yaml('a').replace('context: a', 'context:\u00a0a'), 'no-break spaces'],
    [yaml('a').replace('    token', '\ttoken'), 'not tabs'],
    ['secret-a', 'is not a mapping'],
  ])('names the cause of broken file %#', (text, message) => {
    expect(() => select([write('a', text)])).toThrow(message);
  });

  it('says that a folder is no kubeconfig', () => {
    expect(() => select([home])).toThrow('EISDIR');
  });

  it('never quotes a token or fails unexplained, however the file is damaged', () => {
    const text = yaml('a');
    const damage = fc.tuple(fc.nat(text.length), fc.nat(3), fc.constantFrom(...'*!&:"\'[]{}-|>%@#\t\n\0 '));
    let refused = 0;
    const check = ([at, drop, char]) => {
      try {
        select([write('a', text.slice(0, at) + char + text.slice(at + drop))]);
      } catch (err) {
        refused++;
        expect(err.name).toBe('Fault');
        expect(err.message).not.toContain('cret');
      }
    };
    fc.assert(fc.property(damage, check), { seed: 5, numRuns: 1500 });
    expect(refused).toBeGreaterThan(500);
  });
});
