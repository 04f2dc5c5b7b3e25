import { renameSync, rmSync, statSync } from "node:fs";
import type { Aws } from "../../../../drivers/aws/clients.ts";
import { erroredStateFile, forgetInterruption, readInterruption } from "../../../../drivers/opentofu/interruption.ts";
import type { Root } from "../../../../drivers/opentofu/root.ts";
import { type Context, step } from "../../../run/context.ts";
import { awaitEksUpdates } from "../pending-updates.ts";
import type { StateStore } from "./state-store.ts";

/** Cleans up after an interrupted engine: its lock in S3, a state that it could not save, and tainted resources. */
export function resume(context: Context, aws: Aws, store: StateStore, root: Root): Promise<void> {
  return step(context, "Resume the run that was interrupted", async ({ progress, waiting }) => {
    const interruption = readInterruption(root.dir);
    const heldLock =
      interruption !== undefined &&
      (await store.breakLockOfRun(new Date(interruption.started), interruption.ended - interruption.started));
    const errored = erroredStateFile(root.dir);
    const written = store.shared ? statSync(errored, { throwIfNoEntry: false })?.mtime : undefined;
    if (written && !heldLock && (await store.changedSince(written))) {
      const backup = `${errored}.${Date.now()}.backup`;
      renameSync(errored, backup);
      const message = `Another run has written ${store.where} since this folder failed to. The older state is now ${backup}.`;
      context.emit({ type: "notice", message });
    } else if (written) {
      // Serials cannot tell which state is newer, since each failed attempt to save increments the serial.
      await root.command(["state", "push", "-force", errored]);
      rmSync(errored);
      progress(`saved errored.tfstate to ${store.where}`);
    }
    const tainted = (await store.read())?.tainted?.filter((one) => interruption?.addresses.includes(one)) ?? [];
    if (tainted.length > 0)
      await awaitEksUpdates(aws, context.loaded.spec.name, { signal: context.signal, onPending: waiting });
    for (const address of tainted) await root.command(["untaint", "-no-color", address]);
    forgetInterruption(root.dir);
  });
}
