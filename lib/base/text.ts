import { types } from 'node:util';

const MAX_MESSAGE_LENGTH = 256;

// Control characters, line separators, lone surrogates, and the marks that reverse a terminal's text.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu;

const SECRETS: readonly [RegExp, string][] = [
  // client-node's ApiException appends the reply's body and headers to its message.
  [/\s(?:Body|Headers): [^]*/, ''],
  [/\b(Bearer|Basic) (?=[\w.~+/=-]*[\d.=_-]|[\w+/]{16})[\w.~+/=-]{6,}/gi, '$1 [redacted]'],
  [/\beyJ[\w-]+\.[\w.-]*/g, '[redacted]'],
  [/(:\/\/)[^\s/]*@/g, '$1[redacted]@'],
  [/-----BEGIN [^]*/, '[redacted]'],
  [/\b(password|authorization|(?:set-)?cookie|x-api-key): [^\n]+/gi, '$1: [redacted]'],
  // A command line, or its arguments as a list: `--password x`, `'--db-token', 'x'`.
  [
    /((?<![\w-])--?(?:[\w.]+-){0,4}(?:pass(?:w(?:or)?d|phrase)?|pwd|token|secret|credentials?|(?:api|access|account|secret|private)[-_]?key)(?:\\?["'],\s*|[ \t]+|=))(?!--|\[redacted)(?:\\?"(?:\\[^"]|[^"\\])*(?:\\?")?|'[^']*'?|\S+)/gi,
    '$1[redacted]',
  ],
  [/((?<![\w-])(?:-u|--(?:proxy-)?user)[ =]["']?[^\s:]+:)\S+/g, '$1[redacted]'],
  // `-p` is a port or a patch elsewhere.
  [
    /(\b(?:(?:mysql|mariadb|mongo)\w*|sshpass|login)(?: \S+){0,12}? -p ?)(?!-)(?:"[^"]*"?|'[^']*'?|\S+)/g,
    '$1[redacted]',
  ],
  [/\b((?:password|identified(?: with \w+)? by) )'(?:''|[^'])*'?/gi, "$1'[redacted]'"],
  // A plain `secret: name` is left alone: in Kubernetes it names an object.
  [
    /(token|secret(?!: [^"'\\])|[_-]secret|passw(?:or)?d|passphrase|pwd|signature|sig(?==)|credential|(?:api|access|account|secret|private)[-_]?key)(\\?["']?(?:=|: ?)\\?["']?)(?!\[redacted)(?:(?<=["'])[^"'\\]+|[^\s&;"']+)/gi,
    '$1$2[redacted]',
  ],
];

/** One line that is safe to show on a terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, ' ');
}

export function cut(text: string, limit = MAX_MESSAGE_LENGTH): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Text that anyone who can read the object may see: one short line without the common forms of secret. */
export function publicText(text: string, limit = MAX_MESSAGE_LENGTH): string {
  // Cutting first bounds the patterns' work; the margin keeps a secret at the final cut recognisable.
  const head = text.slice(0, limit * 8);
  const redacted = SECRETS.reduce((rest, [secret, mask]) => rest.replace(secret, mask), head);
  // Cleaning can bring the first cut into view, and with it a secret too short to be recognised.
  const whole = head === text ? redacted : redacted.replace(/\S{1,256}$/, '…');
  return cut(printable(whole).trim(), limit);
}

/** A user's value as it appears in a message. Only strings and numbers are shown: others may hold secrets. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(cut(value, 330));
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  if (Array.isArray(value)) return 'an array';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

// `instanceof` alone misses errors from another realm, such as Node's own under jest.
export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** `a, b, c and 4 more`. */
export function some(names: readonly string[], limit = 5): string {
  const shown = names.slice(0, limit).join(', ');
  return names.length > limit ? `${shown} and ${names.length - limit} more` : shown;
}

/** One word for a POSIX shell. Some kinds allow any character in a name, and people paste what we print. */
export function shellWord(text: string): string {
  // Printed as it is, a control character would become a space, and the word another object's name.
  if (printable(text) !== text)
    return `$'${text.replace(/[^ -&(-[\]-~]/gu, (char) => escapeBytes(char, '\\x'))}'`;
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Each byte of the text in hexadecimal, after `lead`. */
export function escapeBytes(text: string, lead: string): string {
  return Buffer.from(text)
    .toString('hex')
    .replace(/../g, (byte) => lead + byte);
}
