import { about } from "../../../checks/facts/infrastructure.ts";
import { factsFromModel } from "../../../checks/facts/spec/eks.ts";
import { applyPatchesTo } from "../../../checks/facts/spec/patches.ts";
import { documentationRanges } from "../../../checks/infrastructure/endpoint.ts";
import { endpointOverride } from "../../../drivers/aws/clients.ts";
import { resolveEks } from "../../../model/eks/resolve.ts";
import { failOnErrors } from "../../run/checks.ts";
import type { Context } from "../../run/context.ts";

/** The domains of the regional, FIPS, dual-stack and PrivateLink endpoints, in every public partition. */
const AWS_HOST = /\.(amazonaws\.(com|com\.cn|eu)|api\.aws|amazonwebservices\.(com\.cn|eu))\.?$/;

/** `override` is the endpoint that the environment names for a service, if any. */
export function isAwsEndpoint(override: string | undefined): boolean {
  return override === undefined || (URL.canParse(override) && AWS_HOST.test(new URL(override).hostname));
}

/**
 * EKS would refuse a documentation address only after the VPC was built. No `allow` suppresses this: a spec that
 * silences the warning would fail all the same.
 */
export function refusePlaceholdersOnAws({ loaded, environment, today }: Context): void {
  if (!isAwsEndpoint(endpointOverride(environment.variables, "EKS"))) return;
  const platform = { loaded, model: resolveEks(loaded, undefined), previous: undefined, observed: {}, today };
  const { cluster } = applyPatchesTo(factsFromModel(platform), platform);
  const found = documentationRanges(cluster.publicCidrs, about(cluster, "endpoint"), "EKS refuses it");
  failOnErrors(
    found.map((one) => ({ ...one, severity: "error" })),
    "nothing was changed",
  );
}
