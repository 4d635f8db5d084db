// Which of an owner's children belong to which `createDependents`, where several teams have one.
import { finalizersOf, hasFinalizer, type KubeObject } from '../../base/object';
import type { Registered } from '../../base/registered';
import type { Child } from './children';
import { keyValue } from './marks';

/**
 * For each client, by a name's `keyValue`, every name of that key. After a rename an owner holds the new name,
 * while its children's marks still have the old one.
 */
const synonymsByClient = new WeakMap<object, Map<string, Set<string>>>();

/** The keys that one `createDependents` is registered under. */
export class OwnKeys {
  private readonly keys = new Set<string>();
  /** The `keyValue`s of the keys and of their former names. */
  private readonly values = new Set<string>();
  private synonyms = new Map<string, Set<string>>();

  add({ names, registry, client = registry }: Registered): void {
    this.synonyms = synonymsByClient.get(client) ?? new Map<string, Set<string>>();
    synonymsByClient.set(client, this.synonyms);
    for (const [index, name] of names.entries()) {
      const value = keyValue(name);
      if (index === 0) this.keys.add(name);
      this.values.add(value);
      this.synonyms.set(value, new Set([...(this.synonyms.get(value) ?? []), ...names]));
    }
  }

  /** The key for the marks of this owner's children. Of several, `when` may give the owner only one. */
  keyFor(owner: KubeObject): string | undefined {
    const keys = [...this.keys];
    return keys.find((key) => hasFinalizer(owner, key)) ?? keys[0];
  }

  /** Whether the child's mark names another key that the owner still holds. */
  isAnothers({ key }: Child, owner: KubeObject): boolean {
    if (key === undefined) return false;
    return finalizersOf(owner).some((held) => {
      const value = keyValue(held);
      return !this.values.has(value) && (value === key || this.synonyms.get(key)?.has(held));
    });
  }

  /**
   * Whether the handler that runs for the key `running` must see to the child. It takes a former name that two
   * keys share for its own, or each would leave the child to the other.
   */
  isForHandler(child: Child, owner: KubeObject, running: string | undefined): boolean {
    if (child.key === undefined || this.values.has(child.key)) return true;
    // `register` does not see through a function that wraps the handler.
    return (running !== undefined && child.key === keyValue(running)) || !this.isAnothers(child, owner);
  }
}
