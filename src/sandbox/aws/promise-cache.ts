/** Keeps what was read until it is dropped. A failed read is not kept. */
export class PromiseCache<T> extends Map<string, Promise<T>> {
  read(key: string, load: () => Promise<T>): Promise<T> {
    const known = this.get(key);
    if (known) return known;
    const loading = load();
    this.set(key, loading);
    loading.catch(() => this.get(key) === loading && this.delete(key));
    return loading;
  }
}
