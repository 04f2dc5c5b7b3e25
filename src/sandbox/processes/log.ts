import { messageOf, SlipwayError } from "../../diagnostics/error.ts";

/** Writes one line to the daemon's log. */
export type Log = (line: string) => void;

/** An expected error with its detail, or an unexpected one with its stack. */
export function describeFailure(error: unknown): string {
  if (error instanceof SlipwayError) return [error.message, error.detail].filter(Boolean).join("\n");
  return (error instanceof Error && !("$metadata" in error) && error.stack) || messageOf(error);
}

/** Logs the failure of work that continues after its API call has returned. */
export function inBackground(log: Log, what: string, work: Promise<unknown>): void {
  work.catch((error) => log(`${what}: ${describeFailure(error)}`));
}
