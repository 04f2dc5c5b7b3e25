import { AKS_VERSIONS } from "../../catalog/aks.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { minorOf } from "../../kubernetes/versions.ts";
import type { AksModel } from "../../model/aks/model.ts";
import type { AksObserved } from "../../model/aks/observed.ts";
import type { LoadedSpec } from "../../spec/loaded.ts";
import { finding } from "../rules/index.ts";
import { fieldAt } from "./resource.ts";

/**
 * AKS upgrades a cluster that is out of support to the oldest supported minor, with all its pools at once. The provider
 * can only upgrade the control plane alone.
 */
export function checkUpgradePath(
  { locate }: LoadedSpec,
  { name, kubernetes, resourceGroup, patches }: AksModel,
  { cluster }: AksObserved,
  today: string,
): Finding[] {
  const oldest = AKS_VERSIONS.find(({ supportedThrough }) => today.slice(0, 7) <= supportedThrough)?.version;
  const longTerm = patches.KubernetesCluster?.some(
    (patch) => fieldAt(patch, "spec.forProvider.supportPlan") === "AKSLongTermSupport",
  );
  if (!cluster || !oldest || longTerm) return [];
  const running = minorOf(cluster.running);
  if (running >= minorOf(oldest) || minorOf(kubernetes) <= running) return [];
  const command = `\`az aks upgrade --resource-group '${resourceGroup.name}' --name ${name} --kubernetes-version ${oldest}\``;
  const then = minorOf(kubernetes) < minorOf(oldest) ? `set \`kubernetes\` to "${oldest}" or later, and ` : "";
  const state = `${name} runs Kubernetes 1.${running}, which is out of support.`;
  const at = locate(["kubernetes"]);
  if (running + 1 < minorOf(oldest)) {
    const message = `${state} AKS no longer offers 1.${running + 1}, and upgrades such a cluster only as a whole, to ${oldest}.`;
    return [
      finding("aks-upgrade-unsupported", { message, fix: `Run ${command}; then ${then}run \`slipway up\`.`, at }),
    ];
  }
  // The step itself is one that AKS offers, and a refusal of it changes nothing.
  const message = `${state} Microsoft does not support upgrading its control plane alone, and AKS may refuse to.`;
  const fix = `Run ${command} first.`;
  return [finding("aks-upgrade-unsupported", { severity: "warning", message, fix, at })];
}
