/** Where an API server is. */
export interface Server {
  url: URL;
  proxy: URL | undefined;
  /** For messages: the server and any proxy, without the passwords that their URLs may hold. */
  label: string;
}

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

/** What is wrong with a cluster's addresses, if anything. It quotes neither, since either may hold a password. */
export function addressProblem(server: string, proxyUrl: string | undefined): string | undefined {
  if (!/^https?:\/\//i.test(server) || !URL.canParse(server))
    return 'server must be a URL like https://host:6443';
  if (!proxyUrl || (/^(https?|socks(4a?|5h?)?):\/\/./i.test(proxyUrl) && URL.canParse(proxyUrl)))
    return undefined;
  return 'proxy-url must be a URL like http://host:3128 or socks5://host:1080';
}

/** For addresses that have no `addressProblem`. */
export function serverAt(server: string, proxyUrl: string | undefined): Server {
  const url = new URL(server);
  if (!proxyUrl) return { url, proxy: undefined, label: url.origin };
  const proxy = new URL(proxyUrl);
  return { url, proxy, label: `${url.origin} through the proxy ${proxy.host}` };
}

/** As a socket wants them: an IPv6 address has no brackets. */
export function hostAndPort({ protocol, hostname, port }: URL): { host: string; port: number } {
  return {
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || (DEFAULT_PORTS[protocol] ?? SOCKS_PORT)),
  };
}
