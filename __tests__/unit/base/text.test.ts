import { publicText } from '../../../lib/base/text';

test.each([
  'pg_dump --password $ --host db',
  'tool --db-password $ -v',
  'tool -token $',
  'tool --pass=$',
  'aws --secret-access-key $ s3',
  "spawn [ '--client-secret', $ ]",
  'curl -u admin:$ https://example.com',
  'mysqldump -h db -p$ shop',
  'docker login -u me -p $ example.com',
])('redacts the secret in a command line: %s', (form) => {
  const quoted = [
    "'hunter2'",
    '"hunter2"',
    ...(form.startsWith('curl') ? [] : ["'a hunter2'", '"a hunter2"']),
  ];
  for (const secret of ['hunter2', ...quoted]) {
    expect(publicText(form.replace('$', () => secret))).toBe(form.replace('$', '[redacted]'));
  }
});

test.each([
  '["--password","hunter2"]',
  '[\\"--password\\",\\"a hunter2\\"]',
  "CREATE ROLE app PASSWORD 'a''hunter2'",
  "CREATE USER app IDENTIFIED BY 'hunter2'",
  'secret_key=hunter2',
  'passphrase: hunter2',
])('redacts %s', (text) => {
  expect(publicText(text)).not.toContain('hunter2');
});

test.each([
  'tool --password-file /etc/pw --password-stdin',
  'psql --password --host db -p 5432',
  'the password is wrong for the service-account-token volume',
  'docker run -p 80:80 app',
])('keeps %s', (text) => {
  expect(publicText(text)).toBe(text);
});
