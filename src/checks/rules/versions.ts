import type { Rules } from "./rule.ts";

export const VERSIONS_RULES = {
  "version-skip": {
    severity: "error",
    mistake: "The control plane is upgraded by more than one minor version.",
    consequence: "The cloud provider rejects the update, after other resources have changed.",
    fix: "Upgrade one minor version at a time. `slipway up` does this automatically.",
  },
  "version-downgrade": {
    severity: "error",
    mistake: "The Kubernetes version is downgraded.",
    consequence: "A control plane cannot be downgraded: the update fails, or the cluster is replaced.",
    fix: "Keep the version that the cluster runs.",
  },
  "version-skew": {
    severity: "error",
    mistake: "Nodes would be newer than the control plane, or too far behind it.",
    consequence: "The cloud provider rejects the update, or the nodes violate the version skew policy.",
    fix: "Upgrade the control plane first, and keep the nodes within three minor versions of it.",
  },
  "version-support": {
    severity: "warning",
    mistake: "The Kubernetes version is past its standard support, or is unknown to this release of slipway.",
    consequence: "Extended support costs more, and when it ends the cloud provider upgrades the cluster automatically.",
    fix: "Upgrade to a version in standard support.",
  },
  "addon-version": {
    severity: "error",
    mistake: "A pinned add-on version is not compatible with the cluster's Kubernetes version.",
    consequence: "EKS rejects the add-on, possibly after the control plane has been upgraded.",
    fix: "Pin a compatible version, or omit the version.",
  },
  "addon-order": {
    severity: "error",
    mistake: "Nodes are created before the CNI add-on, or the add-on depends on them.",
    consequence: "The nodes never become Ready, and node group creation fails.",
    fix: "Install `vpc-cni` before the node groups.",
  },
  "controller-policy-outdated": {
    severity: "error",
    mistake: "The load balancer controller's IAM policy lacks actions that its version needs.",
    consequence: "The controller gets AccessDenied errors, and Ingresses stop being updated.",
    fix: "Use the IAM policy published with that controller release.",
  },
} satisfies Rules;
