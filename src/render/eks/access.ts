import { CLUSTER_ADMIN_POLICY } from "../../model/eks/access.ts";
import type { AccessEntry, EksModel } from "../../model/eks/model.ts";
import { shortHash } from "../../model/pools.ts";
import { type Block, block, type Draft, type Expression, nested, ref, why } from "../hcl/tree.ts";
import { arnPrefix, attribute, cluster, identifier, resource, unlessEmpty, untagged } from "./resource.ts";

/** The last part of a principal's access entry's address, and the start of its policies'. */
export function accessKey(principal: string): string {
  return `${identifier(principal.split(/[:/]/).at(-1) ?? "")}_${shortHash(principal)}`;
}

export function renderAccess(model: EksModel): Block[] {
  const entries = model.access.flatMap(({ principal, groups, policies }) => {
    const key = accessKey(principal);
    const entry = resource(
      "aws_eks_access_entry",
      key,
      { cluster_name: cluster("name"), principal_arn: principal, type: "STANDARD", kubernetes_groups: groups },
      { comment: principal === model.cluster.creator ? "The principal that created the cluster." : undefined },
    );
    return [entry, ...policies.map((policy) => association(model, key, attribute(entry, "principal_arn"), policy))];
  });
  return [...(model.cluster.creator === undefined ? firstCaller(model) : []), ...entries];
}

function association(
  model: EksModel,
  key: string,
  principal: Expression,
  { name, namespaces }: AccessEntry["policies"][number],
  first: Draft = {},
): Block {
  return untagged("aws_eks_access_policy_association", `${key}_${name.replace(/^AmazonEKS|Policy$/g, "")}`, {
    ...first,
    cluster_name: cluster("name"),
    principal_arn: principal,
    policy_arn: `${arnPrefix(model, "eks")}::aws:cluster-access-policy/${name}`,
    access_scope: nested({
      type: namespaces.length > 0 ? "namespace" : "cluster",
      namespaces: unlessEmpty(namespaces),
    }),
  });
}

/** Offline, the first admin is whoever first applies. */
function firstCaller(model: EksModel): Block[] {
  const session = block(
    "data",
    ["aws_iam_session_context", "current"],
    { arn: ref("data.aws_caller_identity.current.arn") },
    "An access entry takes the role behind a session, not the session.",
  );
  const caller = attribute(session, "issuer_arn");
  // The schema admits no quote, backslash or brace in a principal.
  const listed = model.access.map(({ principal }) => `"${principal}"`).join(", ");
  const once = listed
    ? { count: why("A principal can have only one entry.", ref(`contains([${listed}], ${caller.text}) ? 0 : 1`)) }
    : {};
  const entry = resource(
    "aws_eks_access_entry",
    "creator",
    { ...once, cluster_name: cluster("name"), principal_arn: caller, type: "STANDARD" },
    {
      lifecycle: nested({
        ignore_changes: why("A later caller must not take the first one's place.", [ref("principal_arn")]),
      }),
    },
  );
  const principal = ref(`aws_eks_access_entry.creator${listed && "[0]"}.principal_arn`);
  const count = listed ? ref("length(aws_eks_access_entry.creator)") : undefined;
  return [
    session,
    entry,
    association(model, "creator", principal, { name: CLUSTER_ADMIN_POLICY, namespaces: [] }, { count }),
  ];
}
