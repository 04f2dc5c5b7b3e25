import { sampleAddonVersions } from "../../catalog/eks-addons.ts";
import {
  eksVersion,
  KUBELET_SKEW,
  NEWEST_EKS_VERSION,
  OLDEST_EKS_VERSION,
  supportOn,
} from "../../catalog/eks-versions.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { minorOf } from "../../kubernetes/versions.ts";
import { type AddonFacts, about, type InfrastructureFacts, type PoolFacts } from "../facts/infrastructure.ts";
import { finding } from "../rules/index.ts";

export function checkVersions(facts: InfrastructureFacts): Finding[] {
  const { version } = facts.cluster;
  if (version === undefined) return [];
  return [
    ...downgrade(facts, version),
    ...support(facts, version),
    ...facts.pools.flatMap((pool) => skew(pool, version)),
    ...facts.addons.flatMap((addon) => addonVersion(addon, version)),
  ];
}

function downgrade({ cluster }: InfrastructureFacts, version: string): Finding[] {
  const { versionBefore } = cluster;
  if (versionBefore === undefined || minorOf(version) >= minorOf(versionBefore)) return [];
  const message = `The cluster runs Kubernetes ${versionBefore}, and cannot be downgraded to ${version}.`;
  return [finding("version-downgrade", { ...about(cluster, "version"), message, fix: `Keep ${versionBefore}.` })];
}

function support({ cluster, today }: InfrastructureFacts, version: string): Finding[] {
  const state = supportOn(version, today);
  if (state === "standard") return [];
  const known = eksVersion(version);
  const where = about(cluster, "version");
  if (state === undefined) {
    const message = `Kubernetes ${version} is newer than this slipway knows (${NEWEST_EKS_VERSION}), so some checks do not cover it.`;
    return [finding("version-support", { ...where, message, fix: "Check that EKS offers it, and upgrade slipway." })];
  }
  const message =
    state === "extended"
      ? `Kubernetes ${version} is in extended support, where the control plane costs six times as much. After ${known?.extendedUntil}, AWS upgrades it automatically.`
      : `EKS's support for Kubernetes ${version} has ended${known ? ` (${known.extendedUntil})` : ""}: EKS no longer creates clusters of that version, and upgrades existing ones automatically.`;
  const fix =
    minorOf(version) < minorOf(OLDEST_EKS_VERSION)
      ? `Write a version from ${OLDEST_EKS_VERSION} to ${NEWEST_EKS_VERSION}.`
      : undefined;
  return [finding("version-support", { ...where, message, fix })];
}

function skew(pool: PoolFacts, version: string): Finding[] {
  const behind = minorOf(version) - minorOf(pool.version ?? version);
  if (!(behind < 0 || behind > KUBELET_SKEW)) return [];
  const gap = behind < 0 ? "newer than" : `${behind} minor versions behind`;
  const message = `Pool "${pool.name}" would run Kubernetes ${pool.version}, ${gap} its control plane's ${version}.`;
  return [finding("version-skew", { ...about(pool, "version"), message })];
}

function addonVersion(addon: AddonFacts, kubernetes: string): Finding[] {
  const { name, version, offered } = addon;
  if (offered?.length === 0) {
    const message = `EKS offers no add-on ${name} for Kubernetes ${kubernetes}.`;
    const fix = `See what it offers: aws eks describe-addon-versions --kubernetes-version ${kubernetes}`;
    return [finding("addon-version", { ...about(addon, "name"), message, fix })];
  }
  if (version === undefined || offered?.includes(version)) return [];
  const where = about(addon, "version");
  if (offered) {
    const message = `EKS does not offer ${name} ${version} for Kubernetes ${kubernetes}.`;
    const fix = `Omit the version, or pin one that it offers, such as ${offered.slice(0, 3).join(", ")}.`;
    return [finding("addon-version", { ...where, message, fix })];
  }
  if (name === "kube-proxy") {
    const behind = minorOf(kubernetes) - minorOf(version);
    if (!(behind < 0 || behind > KUBELET_SKEW)) return [];
    const message = `kube-proxy ${version} is not compatible with Kubernetes ${kubernetes}: it may be neither newer nor more than ${KUBELET_SKEW} minor versions older.`;
    return [finding("addon-version", { ...where, message })];
  }
  // Offline there is only a sample of EKS's list. CoreDNS's minor versions track Kubernetes closely enough to use it.
  const oldest = name === "coredns" ? sampleAddonVersions(name, kubernetes).at(-1) : undefined;
  const linesBehind = oldest ? minorOf(oldest) - minorOf(version) : 0;
  if (!(linesBehind > 1)) return [];
  const message = `CoreDNS ${version} is much older than the v1.${minorOf(oldest ?? "")} that ships with Kubernetes ${kubernetes}.`;
  return [finding("addon-version", { ...where, message, severity: linesBehind > 2 ? "error" : "warning" })];
}
