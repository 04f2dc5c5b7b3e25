import { SlipwayError } from "../../diagnostics/error.ts";
import { firstOf } from "../../diagnostics/words.ts";
import type { Change } from "../report/reports.ts";

/** The run would delete or replace more than was approved. Callers must not suppress this error. */
export class UnapprovedError extends SlipwayError {}

/** The deletions and replacements among `current` that the approved plan did not show. */
export function unapproved(approved: readonly Change[], current: readonly Change[]): Change[] {
  const shown = new Set(approved.map(identity));
  return current.filter(
    (change) => (change.action === "delete" || change.action === "replace") && !shown.has(identity(change)),
  );
}

/** Stops, showing `current` as the new plan, if it deletes or replaces anything that the approved plan did not. */
export function requireApproved(approved: readonly Change[], current: readonly Change[]): void {
  const extra = unapproved(approved, current);
  if (extra.length === 0) return;
  const line = (change: Change): string =>
    `  ${change.action} ${change.address}${extra.includes(change) ? "  (not approved)" : ""}`;
  throw new UnapprovedError(
    `Stopped before deleting or replacing ${firstOf(extra.map(({ address }) => address))}, which the approved plan did not show.`,
    {
      detail: ["The new plan:", ...current.map(line)].join("\n"),
      fix: "Run the command again, and review its plan.",
    },
  );
}

/** A PersistentVolumeClaim of the same name that is bound to another volume holds other data. */
function identity({ action, address, volume }: Change): string {
  return JSON.stringify([action, address, volume]);
}
