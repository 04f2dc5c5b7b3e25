/** Enough to keep an API server busy, and well inside the share that its fairness rules give one client. */
const WIDTH = 16;

/** Maps a few items at a time. After a failure nothing new starts, and what has started is waited for. */
export async function mapParallel<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
  width: number = WIDTH,
): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  let failed = false;
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (failed) return;
      results[index] = await work(item).catch((error: unknown) => {
        failed = true;
        throw error;
      });
    }
  };
  await allFinished(Array.from({ length: Math.min(width, items.length) }, worker));
  return results;
}

/** Like `Promise.all`, but leaves nothing running behind a failure. */
export async function allFinished(work: readonly Promise<unknown>[]): Promise<void> {
  const failure = (await Promise.allSettled(work)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}
