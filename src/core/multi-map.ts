const NOTHING: ReadonlySet<never> = new Set();

/** Sets of values by key, which forgets a key once its set is empty. Most keys have one value, which needs no set. */
export class MultiMap<Key, Value extends object | string> {
  private readonly values = new Map<Key, Value | Set<Value>>();

  /** The result need not follow later changes. */
  get(key: Key): ReadonlySet<Value> {
    const found = this.values.get(key);
    if (found === undefined) return NOTHING;
    return found instanceof Set ? found : new Set<Value>().add(found);
  }

  add(key: Key, value: Value): void {
    const found = this.values.get(key);
    if (found instanceof Set) found.add(value);
    else this.values.set(key, found === undefined || found === value ? value : new Set([found, value]));
  }

  delete(key: Key, value: Value): void {
    const found = this.values.get(key);
    const isEmptied = found instanceof Set ? found.delete(value) && found.size === 0 : found === value;
    if (isEmptied) this.values.delete(key);
  }
}
