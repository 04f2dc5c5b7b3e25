import type { Rules } from "./rule.ts";

export const AZURE_RULES = {
  "aks-system-pool": {
    severity: "warning",
    mistake: "The system pool is smaller than Microsoft supports.",
    consequence: "The cluster's own pods may starve or have nowhere to go.",
    fix: "Use two or more nodes with at least 4 vCPUs, not of the B series.",
  },
  "aks-immutable": {
    severity: "error",
    mistake: "A field is changed that Azure cannot change in place.",
    consequence: "Crossplane never replaces a resource, so it would fail on this one for ever.",
    fix: "Keep the old value, or build a second platform and move over.",
  },
  "aks-upgrade-unsupported": {
    severity: "error",
    mistake: "An upgrade of AKS would pass through a version that is out of support.",
    consequence: "AKS refuses that version, and Crossplane would fail on it for ever.",
    fix: "Upgrade the control plane and all pools at once to the oldest supported version, with `az aks upgrade`.",
  },
  "crossplane-provider-archived": {
    severity: "error",
    mistake: "A resource belongs to the archived `provider-azure`.",
    consequence: "That provider gets no fixes, and does not know current AKS versions.",
    fix: "Move to provider-upjet-azure and its `*.upbound.io` kinds.",
  },
} satisfies Rules;
