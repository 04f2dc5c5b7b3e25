import { SlipwayError } from "../../../../diagnostics/error.ts";
import type { Change } from "../../../report/reports.ts";
import { requireApproved } from "../../../run/approval.ts";

/** A `previewed` change spans several stages, so one stage may do less to its resource than it says, but no more. */
export function wasShown({ address, action }: Change, shown: readonly Change[], previewed: readonly Change[]): boolean {
  const destroys = (one: Change["action"]): boolean => one === "replace" || one === "delete";
  return (
    shown.some((change) => change.address === address && change.action === action) ||
    previewed.some((change) => change.address === address && (destroys(change.action) || !destroys(action)))
  );
}

/** Refuses a stage's new plan if it holds any change, even a harmless one, that was not shown. */
export function requireShown(planned: readonly Change[], isShown: (change: Change) => boolean): void {
  requireApproved(planned.filter(isShown), planned);
  const unshown = planned.filter((change) => !isShown(change));
  if (unshown.length === 0) return;
  throw new SlipwayError("The infrastructure has changed since the plan was shown, so this stage was not applied.", {
    detail: unshown
      .flatMap(({ action, address, details = [] }) => [`${action} ${address}`, ...details.map((line) => `  ${line}`)])
      .join("\n"),
    fix: "Run `slipway up` again to see the new plan.",
  });
}

/** The changes that may remain after this change's apply was interrupted. */
export function remainingChanges(change: Change): Change[] {
  const left: Change["action"][] = change.action === "replace" ? ["create", "update", "delete"] : ["update"];
  return [change, ...(change.action === "delete" ? [] : left).map((action) => ({ ...change, action }))];
}
