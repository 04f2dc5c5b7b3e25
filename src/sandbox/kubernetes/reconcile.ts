import { messageOf } from "../../diagnostics/error.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import { SECOND } from "../../drivers/wait.ts";

export interface LoopOwner {
  readonly signal: AbortSignal;
  log(line: string): void;
}

/** Changes come in bursts, and one pass serves a whole burst. */
const SETTLE_MS = 20;
const MAX_BACKOFF = 15 * SECOND;

/**
 * Returns the trigger of a controller's loop. Passes never overlap, and a trigger during one causes one more.
 * A pass that fails is repeated with a growing pause; one that returns a number is repeated after that many
 * milliseconds. Nothing runs before the first trigger, or after the owner has stopped.
 */
export function reconcileLoop(owner: LoopOwner, name: string, work: () => Promise<unknown>): () => void {
  let state: "idle" | "due" | "running" | "again" = "idle";
  let timer: NodeJS.Timeout | undefined;
  let failures = 0;

  const attempt = async (): Promise<unknown> => {
    try {
      const repeatMs = await work();
      failures = 0;
      return repeatMs;
    } catch (error) {
      // A conflict only means that the cache was behind.
      if (!owner.signal.aborted && !hasStatus(error, 409)) owner.log(`${name}: ${messageOf(error)}`);
      return Math.min(250 * 2 ** failures++, MAX_BACKOFF);
    }
  };
  const pass = async (): Promise<void> => {
    if (owner.signal.aborted) return;
    state = "running";
    finish(await attempt());
  };
  const finish = (repeatMs: unknown): void => {
    const again = state === "again";
    state = "idle";
    if (again) trigger();
    else if (typeof repeatMs === "number") timer = setTimeout(trigger, repeatMs).unref();
  };
  const trigger = (): void => {
    if (state === "running") state = "again";
    if (state !== "idle") return;
    state = "due";
    clearTimeout(timer);
    timer = setTimeout(pass, SETTLE_MS);
  };
  return trigger;
}

/** Works through the items in turn. One that fails does not hold up the rest; the first failure is thrown at the end. */
export async function reconcileEach<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
