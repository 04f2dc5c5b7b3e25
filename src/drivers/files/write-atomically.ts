import { renameSync, writeFileSync } from "node:fs";

/** Writes a file that only this user can read, and that no reader ever sees in part, even if we are killed. */
export function writeWhole(path: string, text: string, mode = 0o600): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode });
  renameSync(draft, path);
}
