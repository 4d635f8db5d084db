// Whom a client trusts with its login, beside kubectl.
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { connect, loadKubeConfig } from 'kube-finalizers';
import { findBinary } from '../../lib/testing/binaries';
import { unique, WIDGET } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { everythingIn, finalize, KEY, runScript, tempFolder } from '../support/connecting';
import { connectProxy, listen, tlsFront } from '../support/listeners';
import { attempt } from '../support/programs';
import { admin, afterTest, describeReal, realClient } from '../support/real';

describeReal('trust', () => {
  let namespace, company, signed, stranger;
  beforeAll(async () => {
    namespace = await admin.namespace();
    company = certificateFor('/CN=company');
    signed = certificateFor('/CN=front', 'IP:127.0.0.1,DNS:*.main', company);
    stranger = certificateFor('/CN=stranger', 'IP:127.0.0.1');
  });
  afterEach(() => jest.restoreAllMocks());

  const create = () => admin.create({ ...WIDGET, metadata: { name: unique(), namespace } });

  function fileWith(content) {
    const file = path.join(tempFolder(), 'file');
    writeFileSync(file, content);
    return file;
  }

  /** Whether each of the two gets through to the server. `ours` is true, or the error's message. */
  async function connects(cluster, env = {}) {
    const KUBECONFIG = fileWith(admin.kubeconfig({ cluster }));
    const kubectl = await attempt(findBinary('kubectl'), ['get', '--raw', '/api'], {
      env: { ...env, KUBECONFIG, HOME: tempFolder() },
    });
    jest.replaceProperty(process, 'env', { ...process.env, ...env });
    try {
      const client = connect(loadKubeConfig({ path: KUBECONFIG }));
      afterTest(() => client.close());
      const { err } = await finalize(client, await create());
      return { kubectl: kubectl.code === 0, ours: err?.message ?? true };
    } catch (err) {
      return { kubectl: kubectl.code === 0, ours: err.message };
    }
  }
  const BOTH = { kubectl: true, ours: true };
  const neither = (why) => ({ kubectl: false, ours: expect.stringContaining(why) });

  const fronted = async (authority?) => ({
    server: `https://127.0.0.1:${(await tlsFront(admin, signed)).port}`,
    'certificate-authority-data': authority && base64(authority.cert),
  });

  test('an authority beside insecure-skip-tls-verify is refused before anything is sent', async () => {
    const cluster = { 'insecure-skip-tls-verify': true };
    expect(await connects(cluster)).toEqual(neither('Remove insecure-skip-tls-verify'));
    const asFile = { 'certificate-authority-data': undefined, 'certificate-authority': fileWith(admin.ca) };
    expect(await connects({ ...cluster, ...asFile })).toEqual(neither('Remove insecure-skip-tls-verify'));
    expect(() => realClient({ cluster })).toThrow('Remove insecure-skip-tls-verify');
  });

  describe("the system's authorities", () => {
    test('count when the kubeconfig names none', async () => {
      const cluster = await fronted();
      const file = fileWith(stranger.cert + company.cert);
      expect(await connects(cluster)).toEqual(neither('certificate authority'));
      expect(await connects(cluster, { SSL_CERT_FILE: file })).toEqual(BOTH);
      const SSL_CERT_DIR = ['/no/such/folder', path.dirname(file)].join(path.delimiter);
      expect(await connects(cluster, { SSL_CERT_DIR })).toEqual(BOTH);
    });

    test('do not count when it names one', async () => {
      const env = { SSL_CERT_FILE: fileWith(company.cert) };
      expect(await connects(await fronted(stranger), env)).toEqual(neither('certificate authority'));
    });
  });

  test("an https:// proxy may be signed by the kubeconfig's authority, and not by a stranger", async () => {
    const through = async (certificate) => ({
      ...(await fronted(company)),
      'proxy-url': (await connectProxy('me:s3cret', certificate)).url,
    });
    expect(await connects(await through(signed))).toEqual(BOTH);
    expect(await connects(await through(stranger))).toEqual(neither('SELF_SIGNED'));
    const forAnother = certificateFor('/CN=other', 'DNS:other.invalid', company);
    expect(await connects(await through(forAnother))).toEqual(neither('ALTNAME'));
  });

  test('a certificate for *.main is good for one label under main, and for nothing else', async () => {
    const cluster = await fronted(company);
    const named = (name) => connects({ ...cluster, 'tls-server-name': name });
    expect(await named('api.main')).toEqual(BOTH);
    for (const name of ['main', 'a.api.main', 'api.domain'])
      expect(await named(name)).toEqual(neither('ALTNAME'));
  });

  test("NODE_TLS_REJECT_UNAUTHORIZED=0 sends no login to a server that the kubeconfig's authority did not sign", async () => {
    const logins = [];
    const server = https.createServer(
      stranger,
      ({ headers }, reply) => logins.push(headers.authorization) && reply.end(),
    );
    const run = runScript(
      `const { connect, createFinalizers } = require('./lib');
       const client = connect({
         getCurrentCluster: () => input,
         applyToHTTPSOptions: (options) => Object.assign(options, { ca: input.ca, auth: 'me:s3cret' }),
       });
       const finalizers = createFinalizers({ client, events: 'off' });
       finalizers.register('${KEY}', () => {});
       console.log((await finalizers.finalize(input.object)).err.code);`,
      {
        server: `https://127.0.0.1:${(await listen(server)).port}`,
        ca: company.cert,
        object: await create(),
      },
      { NODE_TLS_REJECT_UNAUTHORIZED: '0' },
    );
    await run.ended;
    expect({ code: run.stdout, logins }).toEqual({ code: 'UNREACHABLE\n', logins: [] });
  });

  test.each([301, 302, 307, 308])(
    'a redirect with status %s is named, and the login does not follow it',
    async (status) => {
      const other = await tlsFront(admin, signed);
      const origin = `https://127.0.0.1:${other.port}`;
      const gateway = https.createServer(signed, ({ url }, reply) =>
        reply.writeHead(status, { location: `${origin}${url}?ticket=s3cret` }).end(),
      );
      const cluster = {
        ...(await fronted(company)),
        server: `https://127.0.0.1:${(await listen(gateway)).port}`,
      };
      const { err } = await finalize(realClient({ cluster }), await create());
      expect(err).toMatchObject({
        code: 'BAD_REPLY',
        message: expect.stringContaining(`to ${origin}. Redirects`),
      });
      expect(everythingIn(err)).not.toContain('s3cret');
      expect(other.connections).toBe(0);
    },
  );
});
