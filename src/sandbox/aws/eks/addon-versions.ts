import type { AddonInfo, DescribeAddonVersionsRequest } from "@aws-sdk/client-eks";
import { EKS_ADDONS, eksAddon, sampleAddonVersions } from "../../../catalog/eks-addons.ts";
import { EKS_VERSIONS } from "../../../catalog/eks-versions.ts";
import { addonNamespace } from "./addon-workloads.ts";

/** Add-ons that EKS offers and slipway needs to know nothing about. Each gets one placeholder version. */
const OTHERS = [
  "adot",
  "aws-fsx-csi-driver",
  "aws-guardduty-agent",
  "aws-mountpoint-s3-csi-driver",
  "aws-network-flow-monitoring-agent",
  "aws-privateca-connector-for-kubernetes",
  "aws-secrets-store-csi-driver-provider",
  "cert-manager",
  "external-dns",
  "fluent-bit",
  "kube-state-metrics",
  "prometheus-node-exporter",
];
const PLACEHOLDER_VERSION = "v1.0.0-eksbuild.1";

/** The add-on versions that the sandbox's EKS offers. */
export class AddonVersions {
  readonly #added = new Map(OTHERS.map((name) => [name, [PLACEHOLDER_VERSION]]));

  /** Offers a version, such as a real spec's pin, for every Kubernetes version. False if it is among the samples. */
  add(name: string, version?: string): boolean {
    const known = EKS_VERSIONS.flatMap((kubernetes) => this.versionsOf(name, kubernetes.version));
    if (version ? known.includes(version) : known.length > 0) return false;
    this.#added.set(name, [...(this.#added.get(name) ?? []), version ?? PLACEHOLDER_VERSION]);
    return true;
  }

  /** The first is the default. */
  versionsOf(name: string, kubernetes: string): string[] {
    return [...sampleAddonVersions(name, kubernetes), ...(this.#added.get(name) ?? [])];
  }

  describe({ addonName, kubernetesVersion }: DescribeAddonVersionsRequest): AddonInfo[] {
    const clusters = kubernetesVersion ? [kubernetesVersion] : EKS_VERSIONS.map(({ version }) => version).toReversed();
    const names = addonName ? [addonName] : [...new Set([...Object.keys(EKS_ADDONS), ...this.#added.keys()])];
    return names.map((name) => this.#describe(name, clusters)).filter(({ addonVersions }) => addonVersions?.length);
  }

  #describe(name: string, clusters: readonly string[]): AddonInfo {
    const offered = clusters.map((clusterVersion) => ({
      clusterVersion,
      versions: this.versionsOf(name, clusterVersion),
    }));
    const addonVersions = [...new Set(offered.flatMap(({ versions }) => versions))].map((addonVersion) => ({
      addonVersion,
      architecture: ["amd64", "arm64"],
      requiresConfiguration: false,
      requiresIamPermissions: eksAddon(name)?.identity !== undefined,
      compatibilities: offered
        .filter(({ versions }) => versions.includes(addonVersion))
        .map(({ clusterVersion, versions }) => ({
          clusterVersion,
          platformVersions: ["*"],
          defaultVersion: versions[0] === addonVersion,
        })),
    }));
    return { addonName: name, publisher: "eks", owner: "aws", defaultNamespace: addonNamespace(name), addonVersions };
  }
}
