// HTTPS_PROXY and NO_PROXY as kubectl reads them. The usual Node packages know no address ranges, which is how
// clusters are commonly exempted.
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { addressProblem, hostAndPort } from '../server';

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1'];

/** The proxy that the environment names for this server, if any. */
export function proxyFromEnvironment(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = /^https:/i.test(server) ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const proxy = read(variable).trim();
  if (!proxy) return undefined;
  const { host, port } = hostAndPort(new URL(server));
  const exemptions = [...NEVER_PROXIED, ...read('NO_PROXY').toLowerCase().split(',')];
  if (exemptions.some((exemption) => covers(exemption.trim(), host, port))) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (!addressProblem(server, url)) return url;
  throw new Fault(
    'INVALID_OPTION',
    `${variable} must be a URL like http://host:3128. Correct it, or unset it.`,
  );
}

function covers(exemption: string, host: string, port: number): boolean {
  if (exemption === '*') return true;
  const [, name = exemption, onlyPort] =
    /^\[(.*)\]:(\d+)$/.exec(exemption) ?? /^([^:]*):(\d+)$/.exec(exemption) ?? [];
  if (!name || (onlyPort && Number(onlyPort) !== port)) return false;
  if (builtin('net').isIP(host)) return inRange(host, name);
  // `example.com` covers itself and its subdomains. `.example.com` and `*.example.com` cover only the subdomains.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** `range` is like `10.0.0.0/8`, or is one address. */
function inRange(address: string, range: string): boolean {
  const { BlockList, isIP } = builtin('net');
  const [, start = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(start) !== isIP(address)) return false;
  const [family, width] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(bits ?? width);
  if (prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(start, prefix, family);
  return list.check(address, family);
}
