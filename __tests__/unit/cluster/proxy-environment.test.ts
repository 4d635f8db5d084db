import { proxyFromEnvironment } from '../../../lib/cluster/kubeconfig/proxy-environment';

const PROXY = 'http://proxy.invalid:3128';

test.each([
  ['https://api.a.invalid', '', true],
  ['https://api.a.invalid', '*', false],
  ['https://api.a.invalid', 'b.invalid, A.invalid', false],
  ['https://a.invalid', 'a.invalid', false],
  ['https://a.invalid', '.a.invalid', true],
  ['https://api.a.invalid', '*.a.invalid', false],
  ['https://banana.invalid', 'a.invalid', true],
  ['https://a.invalid:6443', 'a.invalid:6443', false],
  ['https://a.invalid', 'a.invalid:6443', true],
  ['https://192.0.2.7', '192.0.2.7', false],
  ['https://192.0.2.7', '2.7', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.128/25,192.0.2.0/99,/8,::/0', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
  ['https://[2001:db8::1]:6443', '[2001:db8:0::1]:6443', false],
  ['https://localhost:6443', '', false],
  ['https://127.0.0.2:6443', '', false],
  ['https://[::1]:6443', '', false],
])('%s with NO_PROXY=%s is proxied: %s', (server, NO_PROXY, proxied) => {
  expect(proxyFromEnvironment(server, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(proxied ? PROXY : undefined);
});

test("reads the variable of the server's scheme, in either case, and takes a bare host for HTTP", () => {
  const env = { https_proxy: 'proxy.invalid:3128', no_proxy: 'b.invalid' };
  const servers = ['https://a.invalid', 'https://b.invalid', 'http://a.invalid'];
  expect(servers.map((server) => proxyFromEnvironment(server, env))).toEqual([PROXY, undefined, undefined]);
});

test('names a variable that is no URL, without its password', () => {
  const read = () =>
    proxyFromEnvironment('https://a.invalid', { HTTPS_PROXY: 'ftp://me:s3cret@proxy.invalid' });
  expect(read).toThrow('HTTPS_PROXY must be a URL');
  expect(read).not.toThrow('s3cret');
});
