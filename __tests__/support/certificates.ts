import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** A self-signed certificate, which is its own authority, or one that `issuer` signs. `altNames` is like 'IP:127.0.0.1'. */
export function certificateFor(subject, altNames?, issuer?) {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'certificate-'));
  const args = 'req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key -out cert'.split(' ');
  if (altNames) args.push('-addext', `subjectAltName=${altNames}`);
  try {
    if (issuer) {
      writeFileSync(path.join(folder, 'issuer'), issuer.cert + issuer.key);
      args.push('-CA', 'issuer', '-CAkey', 'issuer');
    }
    execFileSync('openssl', [...args, '-subj', subject], { cwd: folder, stdio: 'pipe' });
    const [cert, key] = ['cert', 'key'].map((name) => readFileSync(path.join(folder, name), 'utf8'));
    return { cert, key };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const base64 = (text) => Buffer.from(text).toString('base64');
