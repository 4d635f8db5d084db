// The server has no index on labels: it reads every object of a kind to answer any selector. With a list for each
// owner, deleting n owners would cost it n² reads, so the owners that ask at about the same time share one.
import { abortedBy, type Fault } from '../../base/fault';
import { onAbort } from '../../base/time';
import type { Child } from './children';
import { type Listing, listChildren, type Source } from './listing';
import {
  addressOf,
  hasUidLabelOf,
  malformed,
  type Mark,
  mayBelongTo,
  SELECTING,
  type SelectingLabel,
  selectorOf,
  valueFor,
} from './marks';
import type { ChildKind, Settings } from './settings';

/** Keeps the URL under the 8 kB that proxies commonly allow. */
const MAX_OWNERS = 100;
const MAX_PAUSE_MS = 1000;

export interface OwnedChildren {
  children: Child[];
  /** Why `children` may be incomplete. */
  faults: Fault[];
  /** One for each object that has the owner's uid label, but is not its child. */
  strays: Fault[];
  versions?: Listing['versions'];
}

interface Caller {
  value: string;
  answer: (listing: Listing) => void;
}

/** Lists one kind's children for any number of owners, with one list in flight. */
export class SharedList {
  private readonly waiting = new Set<Caller>();
  private inFlight: { callers: Set<Caller>; controller: AbortController } | undefined;
  private running = false;

  constructor(
    private readonly settings: Settings,
    private readonly kind: ChildKind,
    private readonly source: Source,
    private readonly label: SelectingLabel = SELECTING.uid,
  ) {}

  /**
   * The owner's children, from a list that starts after this call. One that is already in flight could miss a
   * child that was just created, and the owner would go without it. If the list selects by name, it also gives the
   * children of earlier owners of that name. Never rejects.
   */
  async childrenOf(owner: Mark, signal: AbortSignal | undefined): Promise<OwnedChildren> {
    const listing = await this.nextListing(valueFor(owner, this.label), signal);
    const faults = [...listing.faults];
    const strays: Fault[] = [];
    for (const { object, fault } of listing.unusable) {
      if (hasUidLabelOf(object, owner)) (mayBelongTo(object, owner) ? faults : strays).push(fault);
    }
    const children: Child[] = [];
    for (const child of listing.children) {
      const hasUid = child.mark.uid === owner.uid;
      if (!hasUid && this.label === SELECTING.uid) continue;
      if (addressOf(child.mark) === addressOf(owner)) children.push(child);
      else if (hasUid)
        faults.push(malformed(child.ref, "its mark has this owner's uid but another kind or name"));
    }
    return { children, faults, strays, versions: listing.versions };
  }

  private async nextListing(value: string, signal: AbortSignal | undefined): Promise<Listing> {
    let forget = (): void => undefined;
    const listing = await new Promise<Listing>((answer) => {
      const caller = { value, answer };
      this.waiting.add(caller);
      if (signal) forget = onAbort(signal, () => this.leave(caller, abortedBy(signal)));
      if (!this.running) void this.run();
    });
    forget();
    return listing;
  }

  /** One caller's signal must not fail the others, so a list is cancelled only when nobody waits for it. */
  private leave(caller: Caller, fault: Fault): void {
    caller.answer({ children: [], unusable: [], faults: [fault] });
    this.waiting.delete(caller);
    if (this.inFlight?.callers.delete(caller) && this.inFlight.callers.size === 0)
      this.inFlight.controller.abort();
  }

  private async run(): Promise<void> {
    this.running = true;
    while (this.waiting.size > 0) {
      const callers = new Set<Caller>();
      for (const caller of this.waiting) {
        this.waiting.delete(caller);
        if (callers.add(caller).size === MAX_OWNERS) break;
      }
      const controller = new AbortController();
      this.inFlight = { callers, controller };
      const started = performance.now();
      const selector = selectorOf(this.label, [...new Set([...callers].map(({ value }) => value))]);
      const listing = await listChildren(this.settings, this.kind, selector, controller.signal, this.source);
      this.inFlight = undefined;
      for (const { answer } of callers) answer(listing);
      // Those just answered, or the loop's next owners, will ask again soon. Without a pause the callers
      // settle into two groups that take turns, at twice the cost. A lone caller never waits.
      if (this.waiting.size > 0 && this.waiting.size < MAX_OWNERS)
        await this.settings.api.transport.pause(Math.min(performance.now() - started, MAX_PAUSE_MS));
    }
    this.running = false;
  }
}
