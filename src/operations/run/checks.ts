import { withoutSuppressed } from "../../checks/allow.ts";
import { checkPlatform, checkTarget } from "../../checks/facts/spec/objects.ts";
import { SlipwayError } from "../../diagnostics/error.ts";
import { distinctFindings, type Finding, hasErrors } from "../../diagnostics/finding.ts";
import { countFindings, sortFindings } from "../../diagnostics/format.ts";
import { renderCluster } from "../../render/cluster.ts";
import type { ClusterContents } from "../../render/cluster-contents.ts";
import { invalidSpec } from "../../spec/invalid.ts";
import type { Resolved } from "../targets/target.ts";
import type { Context } from "./context.ts";

type CheckContext = Pick<Context, "loaded" | "permissions" | "today">;

/** Renders what goes into the cluster, and runs the rules over it and the infrastructure. */
export function renderAndCheck(
  context: CheckContext,
  resolved: Resolved,
): { contents: ClusterContents; findings: Finding[] } {
  const { loaded, today } = context;
  const { model, previous, observed } = resolved;
  const contents = contentsOf(context, resolved);
  return {
    contents,
    findings: filterFindings(
      context,
      checkPlatform({ loaded, model, previous, observed, objects: contents.objects, today }),
    ),
  };
}

/** What goes into the cluster. If that cannot be rendered, the error holds the infrastructure's errors too. */
export function contentsOf(context: CheckContext, { profile, model, previous, observed }: Resolved): ClusterContents {
  const { loaded, today } = context;
  try {
    return renderCluster(loaded, profile);
  } catch (error) {
    if (!(error instanceof SlipwayError) || error.findings.length === 0) throw error;
    const infrastructure = filterFindings(context, checkTarget({ loaded, model, previous, observed, today }));
    throw invalidSpec(loaded.file, [
      ...error.findings,
      ...infrastructure.filter(({ severity }) => severity === "error"),
    ]);
  }
}

/** The findings that are not lifted, each once, in reading order. */
export function filterFindings({ loaded, permissions }: CheckContext, findings: readonly Finding[]): Finding[] {
  return sortFindings(withoutSuppressed(distinctFindings(findings), permissions.allow, loaded));
}

export function failOnErrors(findings: readonly Finding[], outcome: string): void {
  if (hasErrors(findings))
    throw new SlipwayError(`The checks found ${countFindings(findings)}; ${outcome}.`, { findings });
}
