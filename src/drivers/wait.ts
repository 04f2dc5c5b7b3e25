import { setTimeout as delay } from "node:timers/promises";
import { SlipwayError } from "../diagnostics/error.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

/** The source of time for waits and deadlines. */
export interface Clock {
  /** In milliseconds. */
  now(): number;
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const SYSTEM_CLOCK: Clock = { now: () => Date.now(), sleep };

/** The result of one poll: either the wait is over, or `pending` says what is still missing. */
export type Probe<T> = { done: T } | { pending: string };

export interface WaitOptions {
  /** Completes the sentence "Waiting for …". */
  what: string;
  timeoutMs: number;
  /** The first pause between polls; pauses grow with the time waited, up to `maxIntervalMs`. */
  intervalMs?: number;
  maxIntervalMs?: number;
  signal?: AbortSignal | undefined;
  clock?: Clock;
  /** Called whenever `pending` changes. */
  onPending?: ((pending: string) => void) | undefined;
  /** Gathers the cause when the deadline passes: events, a log's tail. */
  explain?: () => Promise<string | undefined>;
  fix?: string;
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal });
}

export async function waitFor<T>(options: WaitOptions, probe: () => Promise<Probe<T>> | Probe<T>): Promise<T> {
  const { what, timeoutMs, intervalMs = 250, maxIntervalMs = 5 * SECOND, signal, clock = SYSTEM_CLOCK } = options;
  const started = clock.now();
  let reported: string | undefined;
  for (;;) {
    signal?.throwIfAborted();
    const result = await probe();
    if ("done" in result) return result.done;
    if (result.pending !== reported) options.onPending?.(result.pending);
    reported = result.pending;
    const waited = clock.now() - started;
    if (waited >= timeoutMs) {
      const detail = await options.explain?.().catch(() => undefined);
      throw new SlipwayError(`Gave up after ${formatDuration(waited)} waiting for ${what}: ${result.pending}`, {
        detail,
        fix: options.fix,
      });
    }
    await clock.sleep(Math.min(Math.max(intervalMs, waited / 20), maxIntervalMs, timeoutMs - waited), signal);
  }
}

export function formatDuration(ms: number): string {
  if (ms < 10 * SECOND) return `${(ms / SECOND).toFixed(1)}s`;
  const seconds = Math.round(ms / SECOND);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, "0")}s`;
}
