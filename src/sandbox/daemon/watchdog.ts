import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { SECOND } from "../../drivers/wait.ts";
import type { Layout } from "../protocol/layout.ts";

/** Ensures that no program outlives the daemon, and that the daemon does not outlive its folder. */
export function guardAgainstOrphans(layout: Layout): void {
  // The shell waits on a pipe that only we hold, which the system closes even after `kill -9`. It then kills our group.
  spawn("/bin/sh", ["-c", "read line; kill -s KILL 0"], { stdio: ["pipe", "ignore", "ignore"] });
  setInterval(() => existsSync(layout.process) || process.exit(0), 2 * SECOND);
}
