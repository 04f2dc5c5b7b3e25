import { basename } from "node:path";
import { createInterface } from "node:readline";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { Variables } from "../environment.ts";
import { formatDuration, MINUTE } from "../wait.ts";

export interface RunOptions {
  /** The child's whole environment: nothing is inherited. */
  variables: Variables;
  timeoutMs: number;
  cwd?: string;
  /** Given on standard input, which is where secrets go. */
  input?: string;
  signal?: AbortSignal | undefined;
  /** Exit codes that are no failure; by default only 0. */
  accept?: readonly number[] | "any";
  /** Told each line of standard error as it is written. */
  onStderr?: ((line: string) => void) | undefined;
  /** Told the command line before it runs. */
  onCommand?: ((argv: readonly string[]) => void) | undefined;
}

export interface RunResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, with no shell. A failure includes the program's output. */
export async function run(command: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  const { execa } = await import("execa");
  options.signal?.throwIfAborted();
  options.onCommand?.([command, ...args]);
  const running = execa(command, args, {
    env: options.variables,
    extendEnv: false,
    cwd: options.cwd,
    input: options.input ?? "",
    timeout: options.timeoutMs,
    cancelSignal: options.signal,
    forceKillAfterDelay: MINUTE,
    maxBuffer: 500_000_000,
    reject: false,
  });
  if (options.onStderr) createInterface({ input: running.stderr }).on("line", options.onStderr);
  const result = await running;
  options.signal?.throwIfAborted();
  const { exitCode, stdout, stderr } = result;
  const accept = options.accept ?? [0];
  if (exitCode !== undefined && !result.timedOut && (accept === "any" || accept.includes(exitCode))) {
    return { exitCode, stdout, stderr };
  }
  const name = [basename(command), ...args.slice(0, 1)].join(" ");
  const outcome = result.timedOut
    ? `did not finish in ${formatDuration(options.timeoutMs)}`
    : exitCode === undefined
      ? `did not complete (${result.signal ?? result.code})`
      : `failed with exit code ${exitCode}`;
  throw new SlipwayError(`\`${name}\` ${outcome}.`, { detail: lastLines(stderr || stdout || "", 40) });
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}
