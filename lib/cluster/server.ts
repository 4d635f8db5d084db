/** Where an API server is. */
export interface Server {
  url: URL;
  proxy: URL | undefined;
  /** For messages: the server and any proxy, without the passwords that their URLs may hold. */
  label: string;
  /** Whether it may be asked to compress its replies. */
  compresses: boolean;
}

/** A kubeconfig's cluster. The names are client-node's. */
export interface Cluster {
  server: string;
  proxyUrl?: string | undefined;
  caData?: string | undefined;
  caFile?: string | undefined;
  skipTLSVerify?: boolean | undefined;
  disableCompression?: boolean | undefined;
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

/** Why a cluster cannot be used, if it cannot, in words that follow "its". */
export function clusterProblem({
  server,
  proxyUrl,
  caData,
  caFile,
  skipTLSVerify,
}: Cluster): string | undefined {
  // Whoever names an authority expects it to be checked before a token is sent.
  if (skipTLSVerify && (caData || caFile) && /^https:/i.test(server)) {
    return (
      'insecure-skip-tls-verify would keep its certificate authority from being checked. ' +
      'Remove insecure-skip-tls-verify'
    );
  }
  return addressProblem(server, proxyUrl);
}

/** For a cluster that has no `clusterProblem`. */
export function serverAt({ server, proxyUrl, disableCompression }: Cluster): Server {
  const url = new URL(server);
  const proxy = proxyUrl ? new URL(proxyUrl) : undefined;
  const label = proxy ? `${url.origin} through the proxy ${proxy.host}` : url.origin;
  return { url, proxy, label, compresses: !disableCompression };
}

/** As a socket wants them: an IPv6 address has no brackets. */
export function hostAndPort({ protocol, hostname, port }: URL): { host: string; port: number } {
  return {
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || (DEFAULT_PORTS[protocol] ?? SOCKS_PORT)),
  };
}
