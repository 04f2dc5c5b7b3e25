import { createHash } from "node:crypto";
import { meets } from "../../../kubernetes/scheduling.ts";
import { type NodeClaim, type NodeClass, type NodePool, ZONE_LABEL } from "./kinds.ts";

const CLASS_HASH = "karpenter.k8s.aws/ec2nodeclass-hash";
const POOL_HASH = "karpenter.sh/nodepool-hash";

/** Hashes of the settings that a NodeClaim was created with. Selectors and requirements are compared by their result. */
export function hashAnnotations(pool: NodePool, nodeClass: NodeClass): Record<string, string> {
  const selectors = ["amiFamily", "amiSelectorTerms", "subnetSelectorTerms", "securityGroupSelectorTerms"];
  const { metadata, spec } = pool.spec.template ?? {};
  const hash = (value: unknown): string =>
    createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
  return {
    [CLASS_HASH]: hash(Object.entries(nodeClass.spec).filter(([field]) => !selectors.includes(field))),
    [POOL_HASH]: hash([metadata, { ...spec, requirements: undefined }]),
  };
}

/** The reason of a launched NodeClaim's Drifted condition, if it has drifted. */
export function driftReason({ metadata, status }: NodeClaim, pool: NodePool, nodeClass: NodeClass): string | undefined {
  if (!status?.imageID) return undefined;
  const { labels = {}, annotations = {} } = metadata;
  const now = hashAnnotations(pool, nodeClass);
  const differs = (key: string): boolean => key in annotations && annotations[key] !== now[key];
  if (differs(POOL_HASH)) return "NodePoolDrifted";
  if (pool.spec.template?.spec?.requirements?.some((one) => !meets(labels, one))) return "RequirementsDrifted";
  if (differs(CLASS_HASH)) return "NodeClassDrift";
  if (!nodeClass.status?.amis?.some(({ id }) => id === status.imageID)) return "AMIDrift";
  return nodeClass.status.subnets?.some(({ zone }) => zone === labels[ZONE_LABEL]) ? undefined : "SubnetDrift";
}

/** A disruption budget without reasons applies to all of them. */
export function mayDisrupt({ spec }: NodePool, reason: "Drifted" | "Empty"): boolean {
  return !spec.disruption?.budgets?.some(
    ({ nodes = "", schedule, reasons = [reason] }) => /^0%?$/.test(nodes) && !schedule && reasons.includes(reason),
  );
}
