/** Finds the items whose key starts a text, in a time that does not grow with the number of items. */
export class PrefixIndex<T> {
  readonly #items = new Map<string, T[]>();
  readonly #lengths = new Set<number>();

  add(key: string, item: T): void {
    const items = this.#items.get(key);
    if (items) items.push(item);
    else this.#items.set(key, [item]);
    this.#lengths.add(key.length);
  }

  startingOf(text: string): T[] {
    const found: T[] = [];
    for (const length of this.#lengths) {
      if (length <= text.length) for (const item of this.#items.get(text.slice(0, length)) ?? []) found.push(item);
    }
    return found;
  }
}
