/** How many objects each kind of memory holds before it forgets the oldest. */
export const MAX_REMEMBERED = 50_000;

/** A Map that forgets the entries which were set longest ago. */
export class BoundedMap<K, V> extends Map<K, V> {
  constructor(
    private readonly limit = MAX_REMEMBERED,
    private readonly onForget?: (value: V) => void,
  ) {
    super();
  }

  override set(key: K, value: V): this {
    this.delete(key);
    if (this.size >= this.limit) this.forgetOldest();
    return super.set(key, value);
  }

  // A hundredth at a time: V8 reaches the first entry by walking over every deleted one before it.
  private forgetOldest(): void {
    let left = Math.ceil(this.limit / 100);
    for (const [key, value] of this) {
      if (left-- === 0) return;
      this.delete(key);
      this.onForget?.(value);
    }
  }
}
