// Certificates for IP addresses, on the releases of Node that treat them differently.
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import os from 'node:os';
import path from 'node:path';
import { condaEnvironment } from '../support/binaries';
import { base64, certificateFor } from '../support/certificates';
import { tempFolder } from '../support/connecting';
import { connectProxy, listen, socksProxy } from '../support/listeners';
import { attempt } from '../support/programs';

const nodeOf = (version) => {
  const bin = condaEnvironment(`node-${version}`, [`nodejs=${version}`], ['node']);
  return bin && path.join(bin, 'node');
};
// Node 26 refuses an address as a TLS server name, and 26.5 matches no IPv6 address.
const NODES = { 'this Node': process.execPath, 'Node 26': nodeOf('26'), 'Node 26.5': nodeOf('26.5') };
const hasIpv6 = Object.values(os.networkInterfaces())
  .flat()
  .some(({ address }) => address === '::1');

/** Prints the code of a watch's first error. The server forbids everything, so FORBIDDEN means connected. */
const PROGRAM = `
  const { connect, loadKubeConfig, watch } = require('./dist');
  const informer = watch(connect(loadKubeConfig()), { apiVersion: 'v1', kind: 'ConfigMap' });
  informer.on('error', (err) => {
    console.log(err.cause?.code ?? err.code);
    informer.stop();
  });
  informer.start();`;

let certificate;
beforeAll(() => (certificate = certificateFor('/CN=server', 'IP:192.0.2.1,IP:2001:db8::1,IP:::1')));

for (const [label, node] of Object.entries(NODES)) {
  (node ? describe : describe.skip)(label, () => {
    async function outcome(cluster, host = '127.0.0.1') {
      const { port } = await listen(
        https.createServer(certificate, (_, reply) => reply.writeHead(403).end()),
        host,
      );
      const server = `https://${host === '::1' ? '[::1]' : host}:${port}`;
      const config = {
        'current-context': 'a',
        contexts: [{ name: 'a', context: { cluster: 'a' } }],
        clusters: [
          {
            name: 'a',
            cluster: { server, 'certificate-authority-data': base64(certificate.cert), ...cluster },
          },
        ],
      };
      const KUBECONFIG = path.join(tempFolder(), 'config');
      writeFileSync(KUBECONFIG, JSON.stringify(config));
      const options = { cwd: path.resolve(__dirname, '../..'), env: { KUBECONFIG } };
      const { code, stdout, stderr } = await attempt(node, ['-e', PROGRAM], options);
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      return stdout.trim();
    }

    test.each([
      ['directly', async () => ({})],
      ['through an HTTP proxy', connectProxy],
      ['through a SOCKS proxy', socksProxy],
    ])('checks the certificate against an address in tls-server-name, %s', async (_, startTunnel) => {
      const { url } = await startTunnel();
      const named = (name) => outcome({ 'tls-server-name': name, 'proxy-url': url });
      expect({
        ipv4: await named('192.0.2.1'),
        ipv6: await named('2001:db8:0::1'),
        other: await named('192.0.2.2'),
      }).toEqual({ ipv4: 'FORBIDDEN', ipv6: 'FORBIDDEN', other: 'ERR_TLS_CERT_ALTNAME_INVALID' });
    });

    (hasIpv6 ? test : test.skip)('connects to an IPv6 server', async () => {
      expect(await outcome({}, '::1')).toBe('FORBIDDEN');
    });
  });
}
