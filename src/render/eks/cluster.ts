import type { EksModel } from "../../model/eks/model.ts";
import { logGroupName } from "../../model/eks/names.ts";
import { type Block, nested, ref, why } from "../hcl/tree.ts";
import { keyArn } from "./kms.ts";
import { subnetIds } from "./network.ts";
import { attribute, resource } from "./resource.ts";
import { managedPolicy, policyDocument, role, serviceTrust } from "./roles.ts";

export function renderControlPlane(model: EksModel): Block[] {
  const { version, subnets, serviceCidr, publicCidrs, logs } = model.cluster;
  const key = keyArn(model);
  const keyActions = ["kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants"];
  const { role: own, grants } = role(model, {
    key: "cluster",
    trust: serviceTrust("eks"),
    policies: [managedPolicy(model, "AmazonEKSClusterPolicy")],
    inline: key && policyDocument([{ Effect: "Allow", Action: keyActions, Resource: key }]),
  });
  const logGroup = resource(
    "aws_cloudwatch_log_group",
    "cluster",
    { name: logGroupName(model), retention_in_days: logs.retentionDays },
    { comment: "If EKS created this log group, it would have no retention and would outlive the cluster." },
  );
  const cluster = resource(
    "aws_eks_cluster",
    "main",
    {
      name: model.name,
      version,
      role_arn: attribute(own, "arn"),
      enabled_cluster_log_types: logs.types,
      deletion_protection: model.protect,
      bootstrap_self_managed_addons: why("The CNI, kube-proxy and CoreDNS come as EKS add-ons instead.", false),
      access_config: nested({
        authentication_mode: "API",
        bootstrap_cluster_creator_admin_permissions: why("Every admin is named in access.tf.", false),
      }),
      vpc_config: nested({
        subnet_ids: subnetIds(model, subnets),
        endpoint_private_access: why(
          "Nodes use the private endpoint, so public_access_cidrs need not list the NAT gateways.",
          true,
        ),
        endpoint_public_access: publicCidrs !== null,
        public_access_cidrs: publicCidrs ?? undefined,
      }),
      kubernetes_network_config: serviceCidr && nested({ service_ipv4_cidr: serviceCidr }),
      encryption_config: key && nested({ resources: ["secrets"], provider: nested({ key_arn: key }) }),
    },
    {
      lifecycle: nested({
        ignore_changes: why("EKS never reports these two, so after an import they would replace the cluster.", [
          ref("bootstrap_self_managed_addons"),
          ref("access_config[0].bootstrap_cluster_creator_admin_permissions"),
        ]),
      }),
      after: [...grants, logGroup],
      because: "Without its policy, EKS could not delete the cluster's network interfaces and security group.",
    },
  );
  return [own, ...grants, logGroup, cluster];
}
