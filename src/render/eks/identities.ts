import { partitionOf } from "../../catalog/aws-regions.ts";
import { CONTROLLER_SERVICE_ACCOUNT } from "../../catalog/charts.ts";
import { controllerPolicy } from "../../catalog/controller-policy.ts";
import type { EksModel, WorkloadIdentity } from "../../model/eks/model.ts";
import { type Block, call, concat, fromData, type HclObject, Pairs, ref } from "../hcl/tree.ts";
import { cluster, resource } from "./resource.ts";
import { podIdentity, policyDocument, role } from "./roles.ts";

export const OIDC_PROVIDER = "aws_iam_openid_connect_provider.main";

export function renderController(model: EksModel): Block[] {
  const { chartVersion } = model.controller;
  return podIdentity(model, CONTROLLER_SERVICE_ACCOUNT, {
    key: "lb_controller",
    comment: `The policy is what the AWS Load Balancer Controller's chart ${chartVersion} needs. Update it before the chart.`,
    inline: policyDocument(controllerPolicy(chartVersion, partitionOf(model.region)).map(fromData)),
  });
}

export function identityKey({ namespace, serviceAccount }: WorkloadIdentity): string {
  // Hyphens stay, so that a-b/c and a/b-c differ.
  return `identity_${namespace}_${serviceAccount.replaceAll(".", "_")}`;
}

export function renderIdentities(model: EksModel): Block[] {
  const provider = resource("aws_iam_openid_connect_provider", "main", {
    url: cluster("identity[0].oidc[0].issuer"),
    client_id_list: ["sts.amazonaws.com"],
  });
  const roles = model.identities.flatMap((identity) => {
    const { namespace, serviceAccount, via, policyArns, policy } = identity;
    const draft = {
      key: identityKey(identity),
      policies: policyArns,
      inline: policy && call("jsonencode", fromData(policy)),
    };
    if (via === "pod-identity") return podIdentity(model, { namespace, name: serviceAccount }, draft);
    const { role: iamRole, grants } = role(model, { ...draft, trust: irsaTrust(identity) });
    return [iamRole, ...grants];
  });
  return model.irsa ? [provider, ...roles] : roles;
}

function irsaTrust({ namespace, serviceAccount }: WorkloadIdentity): HclObject {
  const issuer = ref(`trimprefix(${OIDC_PROVIDER}.url, "https://")`);
  return {
    Action: "sts:AssumeRoleWithWebIdentity",
    Principal: { Federated: ref(`${OIDC_PROVIDER}.arn`) },
    Condition: {
      StringEquals: new Pairs([
        [concat(issuer, ":aud"), "sts.amazonaws.com"],
        [concat(issuer, ":sub"), `system:serviceaccount:${namespace}:${serviceAccount}`],
      ]),
    },
  };
}
