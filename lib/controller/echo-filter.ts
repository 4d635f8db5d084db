import type { Echoes } from '../base/job';
import { finalizersOf, hasFinalizer, type KubeObject } from '../base/object';

/** How long a change waits to learn whether it is the echo of a write whose reply has yet to come. */
const REPLY_GRACE_MS = 250;
/** An echo follows its write within moments, so few need remembering. */
const MAX_VERSIONS = 64;

/** Tells the watch events of this loop's writes to one object from everyone else's. */
export class EchoFilter implements Echoes {
  private ownStatuses: Map<string, string> | undefined;
  private versions: string[] = [];
  private awaited: Set<string> | undefined;
  private inFlight = 0;
  private undecided: (string | undefined)[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onOthersChange: () => void) {}

  get statuses(): Map<string, string> {
    return (this.ownStatuses ??= new Map());
  }

  expect(before: KubeObject, write: Promise<KubeObject | undefined>): void {
    const had = finalizersOf(before);
    const settled = (stored?: KubeObject): void => {
      const version = stored?.metadata?.resourceVersion;
      const awaited = stored && had.some((key) => this.awaited?.has(key) && !hasFinalizer(stored, key));
      if (version && !awaited) this.versions = [...this.versions.slice(1 - MAX_VERSIONS), version];
      if (--this.inFlight === 0) this.decide();
    };
    this.inFlight++;
    write.then(settled, () => settled());
  }

  await(keys: readonly string[]): void {
    for (const key of keys) (this.awaited ??= new Set()).add(key);
  }

  /** Calls `onOthersChange`, now or soon, unless the change is our own. Its event may come before its reply. */
  check(object: KubeObject): void {
    this.undecided.push(object.metadata?.resourceVersion);
    if (this.inFlight === 0) this.decide();
    else this.timer ??= setTimeout(() => this.decide(), REPLY_GRACE_MS);
  }

  close(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.undecided = [];
  }

  private decide(): void {
    const others = this.undecided.some((version) => !version || !this.versions.includes(version));
    this.close();
    if (others) this.onOthersChange();
  }
}
