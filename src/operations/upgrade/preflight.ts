import type { Finding } from "../../diagnostics/finding.ts";
import { drainBlockers, removedApiUses } from "../check/cluster.ts";
import { failOnErrors, filterFindings } from "../run/checks.ts";
import { type Context, step } from "../run/context.ts";
import type { ClusterAccess } from "../targets/target.ts";
import { incompatibleCharts } from "./chart-compatibility.ts";
import { type DrainScope, drainScopeFindings } from "./drain-scope.ts";

export interface PreflightScope {
  /** The minor that the control plane goes to, if it moves. */
  kubernetes?: string | undefined;
  /** Given if pods will be evicted. */
  drains?: DrainScope | undefined;
}

/** What in the running cluster would make the move fail halfway. It only reads. */
export async function preflight(
  context: Context,
  { client }: ClusterAccess,
  scope: PreflightScope,
): Promise<Finding[]> {
  const { kubernetes, drains } = scope;
  if (kubernetes === undefined && !drains) return [];
  return step(context, kubernetes ? `Preflight for ${kubernetes}` : "Preflight for a drain", async () => {
    const found = await Promise.all([
      kubernetes ? removedApiUses(client, kubernetes) : [],
      kubernetes ? incompatibleCharts(client, kubernetes) : [],
      drains ? drainBlockers(client) : [],
      drains ? drainScopeFindings(client, drains) : [],
    ]);
    return found.flat();
  });
}

/** For the start of a stage: hours may have passed since the plan. Lifted rules stay lifted. */
export async function requirePreflight(context: Context, cluster: ClusterAccess, scope: PreflightScope): Promise<void> {
  failOnErrors(filterFindings(context, await preflight(context, cluster, scope)), "this stage was not begun");
}
