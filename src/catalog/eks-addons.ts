import { minorOf } from "../kubernetes/versions.ts";

/** What an add-on's pods need from IAM. */
export interface AddonIdentity {
  namespace: string;
  serviceAccount: string;
  /** AWS managed policies, as they follow `arn:aws:iam::aws:policy/`. */
  policies: readonly string[];
}

export interface EksAddon {
  /** Nodes never become Ready without the first kind; the second kind never becomes ACTIVE without nodes. */
  start: "before-nodes" | "after-nodes";
  identity?: AddonIdentity;
}

/** Installed by default. */
export const CORE_ADDONS: readonly string[] = ["vpc-cni", "kube-proxy", "eks-pod-identity-agent", "coredns"];

function withRole(namespace: string, serviceAccount: string, ...policies: string[]): EksAddon {
  return { start: "after-nodes", identity: { namespace, serviceAccount, policies } };
}

export const EKS_ADDONS: Readonly<Record<string, EksAddon>> = {
  "vpc-cni": { start: "before-nodes" },
  "kube-proxy": { start: "before-nodes" },
  "eks-pod-identity-agent": { start: "before-nodes" },
  coredns: { start: "after-nodes" },
  "metrics-server": { start: "after-nodes" },
  "snapshot-controller": { start: "after-nodes" },
  "eks-node-monitoring-agent": { start: "after-nodes" },
  "aws-ebs-csi-driver": withRole("kube-system", "ebs-csi-controller-sa", "service-role/AmazonEBSCSIDriverPolicy"),
  "aws-efs-csi-driver": withRole("kube-system", "efs-csi-controller-sa", "service-role/AmazonEFSCSIDriverPolicy"),
  "amazon-cloudwatch-observability": withRole("amazon-cloudwatch", "cloudwatch-agent", "CloudWatchAgentServerPolicy"),
};

export function eksAddon(name: string): EksAddon | undefined {
  return Object.hasOwn(EKS_ADDONS, name) ? EKS_ADDONS[name] : undefined;
}

/** A version, with the first and last Kubernetes minor that it is offered for. */
type Offer = readonly [version: string, first: number, last: number];

/**
 * A sample of each add-on's versions, newest first, in the shape that EKS offers them. It is not EKS's own list:
 * only DescribeAddonVersions says what a real cluster accepts, and nothing is ever chosen from here for one.
 */
const OFFERS: Readonly<Record<string, readonly Offer[]>> = {
  "vpc-cni": [
    ["v1.23.0-eksbuild.1", 34, 36],
    ["v1.20.4-eksbuild.2", 29, 35],
    ["v1.19.2-eksbuild.1", 29, 33],
  ],
  coredns: [
    ["v1.14.3-eksbuild.11", 35, 36],
    ["v1.13.2-eksbuild.19", 33, 36],
    ["v1.11.4-eksbuild.48", 31, 33],
    ["v1.11.4-eksbuild.33", 30, 33],
    ["v1.11.4-eksbuild.28", 29, 33],
  ],
  "eks-pod-identity-agent": [["v1.3.10-eksbuild.2", 29, 36]],
  "metrics-server": [
    ["v0.8.0-eksbuild.6", 31, 36],
    ["v0.7.2-eksbuild.4", 29, 33],
  ],
  "snapshot-controller": [["v8.3.0-eksbuild.1", 29, 36]],
  "eks-node-monitoring-agent": [["v1.4.2-eksbuild.1", 29, 36]],
  "aws-ebs-csi-driver": [
    ["v1.53.0-eksbuild.1", 29, 36],
    ["v1.45.0-eksbuild.2", 29, 33],
  ],
  "aws-efs-csi-driver": [["v2.1.15-eksbuild.1", 29, 36]],
  "amazon-cloudwatch-observability": [["v4.7.0-eksbuild.1", 29, 36]],
};

/** Sample versions of an add-on for a Kubernetes version, newest first. The first stands for the default. */
export function sampleAddonVersions(name: string, kubernetes: string): string[] {
  const minor = minorOf(kubernetes);
  // kube-proxy is released with Kubernetes, and may trail the control plane by three minors.
  if (name === "kube-proxy") return [0, 1, 2, 3].map((behind) => `v1.${minor - behind}.0-eksbuild.2`);
  const offers = Object.hasOwn(OFFERS, name) ? (OFFERS[name] ?? []) : [];
  return offers.filter(([, first, last]) => first <= minor && minor <= last).map(([version]) => version);
}
