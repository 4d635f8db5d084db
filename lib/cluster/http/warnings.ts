import { logger } from '../../base/log';
import { publicText } from '../../base/text';

const log = logger('request');

/** A webhook may word a warning anew for each object. */
const MAX_WARNINGS = 100;
/** Kubernetes sends `299 - "text"`. Node joins repeated headers with commas. */
const WARNING = /\b299 \S+ "((?:[^"\\]|\\.)*)"/g;

/** Passes on each of the server's `Warning` headers once, such as that an API version is deprecated. */
export class ServerWarnings {
  private readonly shown = new Set<string>();

  constructor(private readonly show: (text: string) => void) {}

  hear(header: string): void {
    // Node reads each byte of a header as one character.
    for (const [, quoted = ''] of Buffer.from(header, 'latin1').toString().matchAll(WARNING)) {
      const text = publicText(quoted.replace(/\\(.)/g, '$1'), 512);
      if (!text || this.shown.has(text)) continue;
      if (this.shown.size === MAX_WARNINGS) {
        log(() => `the server warns: ${text}`);
        continue;
      }
      const isLast = this.shown.add(text).size === MAX_WARNINGS;
      const rest = isLast ? ' (Further warnings are shown only with DEBUG=kube-finalizers:request.)' : '';
      this.show(`The API server warns: ${text}${rest}`);
    }
  }
}
