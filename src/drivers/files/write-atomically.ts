import { writeFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";

/** Replaces a file in one step, through a symbolic link too. By default only this user can read it. */
export function writeAtomically(path: string, content: string | Uint8Array, mode = 0o600): void {
  // The library's own write takes a short count for success, which would truncate the file on a full disk.
  writeFileAtomic.sync(path, "", { mode, tmpfileCreated: (temporary) => writeFileSync(temporary, content) });
}
