/** The handlers that have been timed out or aborted, and have not returned. They can outlast their object's state. */
export class Stragglers {
  private readonly byObject = new Map<string, Map<string, number>>();

  add(id: string, key: string, since: number): void {
    if (id) this.byObject.set(id, (this.byObject.get(id) ?? new Map<string, number>()).set(key, since));
  }

  delete(id: string, key: string): void {
    const keys = this.byObject.get(id);
    if (keys?.delete(key) && keys.size === 0) this.byObject.delete(id);
  }

  has(id: string): boolean {
    return this.byObject.has(id);
  }

  /** When that key's straggler began, if it has one. */
  since(id: string, key: string): number | undefined {
    return this.byObject.get(id)?.get(key);
  }
}
