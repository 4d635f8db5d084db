// Whom to trust when the kubeconfig names no authority. kubectl trusts the system's store, where a company puts
// its own. Node trusts only its built-in list, and cannot be asked for the system's before 22.15.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { builtin } from '../../base/builtin';

/** The bundles of Debian, Red Hat, SUSE and Alpine. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Node's authorities and the system's, as PEM. */
export function systemAuthorities(): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const folders = SSL_CERT_DIR ? SSL_CERT_DIR.split(path.delimiter) : FOLDERS;
  const files = [
    ...(SSL_CERT_FILE ? [SSL_CERT_FILE] : BUNDLES),
    ...folders.flatMap((folder) =>
      ifReadable(() => readdirSync(folder).map((name) => path.join(folder, name))),
    ),
    // Node forgets these when it is given a list.
    ...(NODE_EXTRA_CA_CERTS ? [NODE_EXTRA_CA_CERTS] : []),
  ];
  const inFiles = files.flatMap((file) =>
    ifReadable(() => readFileSync(file, 'utf8').match(CERTIFICATE) ?? []),
  );
  const tls: { rootCertificates: readonly string[]; getCACertificates?(type: 'system'): string[] } =
    builtin('tls');
  // macOS and Windows keep their store in no file.
  return [...new Set([...tls.rootCertificates, ...inFiles, ...(tls.getCACertificates?.('system') ?? [])])];
}

/** No system has all of these places. */
function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
