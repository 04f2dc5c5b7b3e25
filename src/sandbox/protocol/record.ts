import { readFileSync } from "node:fs";
import { codeOf } from "../../diagnostics/error.ts";
import type { Variables } from "../../drivers/environment.ts";

/** What the daemon is told on its standard input. */
export interface DaemonSettings {
  specDir: string;
  /** The user's own variables, for installing tools and nothing else. */
  installerVariables: Variables;
}

/** How a running daemon is reached. */
export interface DaemonRecord {
  startedAt: string;
  controlUrl: string;
  controlToken: string;
  awsUrl: string;
  chartMirrorUrl: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
}

export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || error instanceof SyntaxError) return undefined;
    throw error;
  }
}
