/** No ordinary object is larger. What replies hold beyond this is counted against one limit for them all. */
const ORDINARY_BYTES = 2 ** 22;
const MIN_SHARED_BYTES = 2 ** 26;
/** Roughly what V8 spends on an object or array, and on any other value. */
const CONTAINER_BYTES = 64;
const VALUE_BYTES = 16;
const [NEWLINE, QUOTE, COMMA, BRACKET, BACKSLASH, BRACE] = [10, 34, 44, 91, 92, 123];

/** Stands for JSON that would take too much memory. */
export const TOO_LARGE = Symbol('too large');

/** The memory that one client's unfinished replies may take together, and that one may take once parsed. */
export class ReplyBudget {
  readonly limit: number;
  used = 0;

  constructor(maxReplyBytes: number) {
    this.limit = Math.max(maxReplyBytes, MIN_SHARED_BYTES);
  }
}

/** One JSON document as it arrives: a reply, or each line of a watch in turn. */
export class JsonBuffer {
  size = 0;
  private chunks: Buffer[] = [];

  constructor(
    private readonly budget: ReplyBudget,
    private readonly maxBytes: number,
  ) {}

  /** False if there is no room for it. */
  add(chunk: Buffer): boolean {
    this.chunks.push(chunk);
    this.resize(this.size + chunk.length);
    return (
      this.size <= this.maxBytes && (this.size <= ORDINARY_BYTES || this.budget.used <= this.budget.limit)
    );
  }

  /** Empties the buffer. */
  take(): string | typeof TOO_LARGE {
    const [first] = this.chunks;
    const bytes = first?.length === this.size ? first : Buffer.concat(this.chunks, this.size);
    this.clear();
    const { limit } = this.budget;
    if ((bytes.length * CONTAINER_BYTES) / 2 > limit && parsedBytes(bytes) > limit) return TOO_LARGE;
    return bytes.toString();
  }

  clear(): void {
    this.chunks = [];
    this.resize(0);
  }

  private resize(size: number): void {
    this.budget.used += Math.max(size, ORDINARY_BYTES) - Math.max(this.size, ORDINARY_BYTES);
    this.size = size;
  }
}

/** Gives each line that a chunk completes, as `take` does, and leaves the rest in the buffer. */
export function* linesOf(buffer: JsonBuffer, chunk: Buffer): Generator<string | typeof TOO_LARGE> {
  for (let start = 0; start < chunk.length;) {
    const found = chunk.indexOf(NEWLINE, start);
    const end = found < 0 ? chunk.length : found;
    if (end > start && !buffer.add(chunk.subarray(start, end))) yield TOO_LARGE;
    else if (found >= 0 && buffer.size > 0) yield buffer.take();
    start = end + 1;
  }
}

/** The heap that the structure will take: 6 MB of `[{},{},…]` becomes over 100 MB. */
function parsedBytes(json: Buffer): number {
  let total = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) inString = !inString;
    else if (inString) index += byte === BACKSLASH ? 1 : 0;
    else if (byte === BRACE || byte === BRACKET) total += CONTAINER_BYTES;
    else if (byte === COMMA) total += VALUE_BYTES;
  }
  return total;
}
