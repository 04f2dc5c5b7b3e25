import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { EXPIRED_CODES } from "../aws/credentials.ts";
import { readStoredJson } from "../files/stored-json.ts";
import { writeAtomically } from "../files/write-atomically.ts";
import type { RunReport } from "./messages.ts";

/** A run of the engine that ended by itself, but early: its credentials expired, or it was asked to stop. */
export interface Interruption {
  /** Milliseconds since 1970. */
  started: number;
  ended: number;
  /** The resources that it was working on. It taints those that it was creating, though nothing is wrong with them. */
  addresses: string[];
}

/** Go's error text for a canceled call. */
const CANCELED = /context canceled|request cancell?ed/i;

/** Notes the run in its folder, if it was interrupted. The engine has no error codes, so its error text is matched. */
export function noteInterruption(dir: string, started: number, report: RunReport): void {
  const isInterruption = (text: string): boolean => EXPIRED_CODES.test(text) || CANCELED.test(text);
  if (!isInterruption(report.errorText())) return;
  const addresses = report.diagnostics.flatMap(({ summary, detail, address }) =>
    address && isInterruption(`${summary} ${detail}`) ? [address] : [],
  );
  const interruption: Interruption = {
    started,
    ended: Date.now(),
    addresses: [...(readInterruption(dir)?.addresses ?? []), ...addresses],
  };
  writeAtomically(noteFile(dir), JSON.stringify(interruption));
}

export function readInterruption(dir: string): Interruption | undefined {
  const fix = "Delete the file and run the command again. Its plan may replace what the interrupted run was creating.";
  return readStoredJson<Interruption>(noteFile(dir), ["addresses"], fix);
}

export function forgetInterruption(dir: string): void {
  rmSync(noteFile(dir), { force: true });
}

/** Where the engine writes a state that it could not save to its backend. */
export function erroredStateFile(dir: string): string {
  return join(dir, "errored.tfstate");
}

export function wasInterrupted(dir: string): boolean {
  return existsSync(noteFile(dir)) || existsSync(erroredStateFile(dir));
}

function noteFile(dir: string): string {
  return join(dir, "interrupted.json");
}
