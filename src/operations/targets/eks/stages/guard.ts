import { finding } from "../../../../checks/rules/index.ts";
import type { Finding } from "../../../../diagnostics/finding.ts";
import type { Change } from "../../../report/reports.ts";
import { CLUSTER_ADDRESS, VPC_ADDRESS } from "../platform.ts";

const GUARDED = new Map([
  [CLUSTER_ADDRESS, "the cluster, and delete everything that runs in it"],
  [VPC_ADDRESS, "the VPC, and with it the cluster and the load balancers' addresses"],
]);

export function destroys({ action }: Change): boolean {
  return action === "replace" || action === "delete";
}

/** `cluster-replaced`, from the engine's own plan: it knows causes that no reading of the spec does. */
export function guardFindings(changes: readonly Change[]): Finding[] {
  return changes.filter(destroys).flatMap((change) => {
    const loss = GUARDED.get(change.address);
    if (!loss) return [];
    return finding("cluster-replaced", {
      resource: change.address,
      message: `This plan would ${change.action} ${loss}${because(change)}.`,
      fix: "Revert the setting, or create a second platform and migrate to it. If this is intended, pass --allow cluster-replaced.",
    });
  });
}

export function poolReplaced(change: Change, pool: string, nodes: number): Finding {
  return finding("pool-replaced", {
    resource: change.address,
    message: `This plan would replace the group of pool "${pool}" in place, and terminate its ${nodes} nodes at once${because(change)}.`,
    fix: "Give the pool another name in the same edit: slipway then creates the new group first, and drains the old one.",
  });
}

function because({ attributes = [] }: Change): string {
  const causes = attributes
    .filter((one) => one.forcesReplacement)
    .map(({ path, text }) => `${path.join(".")}: ${text}`);
  return causes.length > 0 ? ` (${causes.join("; ")})` : "";
}
