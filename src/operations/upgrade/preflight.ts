import { SlipwayError } from "../../diagnostics/error.ts";
import { type Finding, hasErrors } from "../../diagnostics/finding.ts";
import { countFindings } from "../../diagnostics/format.ts";
import { drainBlockers, removedApiUses } from "../check/cluster.ts";
import type { ClusterConnection } from "../cluster/connection.ts";
import { type RunContext, step } from "../run/context.ts";
import { incompatibleCharts } from "./chart-compatibility.ts";
import { type DrainScope, drainScopeFindings } from "./drain-scope.ts";

export interface PreflightScope {
  /** The minor version that the control plane is upgraded to, if it is. */
  kubernetes?: string | undefined;
  /** Given if pods will be evicted. */
  drains?: DrainScope | undefined;
}

/** Drops the findings of the rules that the user has suppressed. */
export type FindingFilter = (findings: readonly Finding[]) => Finding[];

/** Finds what in the running cluster would make the change fail halfway. It only reads. */
export async function preflight(
  context: RunContext,
  { client }: ClusterConnection,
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

/** For the start of a stage: hours may have passed since the plan. */
export async function requirePreflight(
  context: RunContext,
  cluster: ClusterConnection,
  scope: PreflightScope,
  unsuppressed: FindingFilter,
): Promise<void> {
  const findings = unsuppressed(await preflight(context, cluster, scope));
  if (hasErrors(findings))
    throw new SlipwayError(`Preflight found ${countFindings(findings)}; this stage did not start.`, { findings });
}
