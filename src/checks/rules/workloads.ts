import type { Rules } from "./rule.ts";

export const WORKLOADS_RULES = {
  "api-removed": {
    severity: "error",
    mistake: "An object, or a stored Helm release, uses an API version that this Kubernetes version no longer serves.",
    consequence: "The object cannot be applied, and Helm can neither upgrade nor roll back a release that holds it.",
    fix: "Run `slipway migrate --write` on the file. Upgrade a release to a newer chart before the cluster.",
  },
  "pdb-blocks-drain": {
    severity: "error",
    mistake:
      "A PodDisruptionBudget allows no eviction even when all its pods are healthy, or two budgets select one pod.",
    consequence: "Draining a node never ends, so node upgrades stall and fail.",
    fix: "Use `maxUnavailable: 1`, or run more replicas than the budget demands.",
  },
  "hpa-replicas-set": {
    severity: "warning",
    mistake: "A workload sets `replicas` while a HorizontalPodAutoscaler scales it.",
    consequence: "Each apply resets the count, and drops capacity under load.",
    fix: "Remove `spec.replicas`.",
  },
  "hpa-no-requests": {
    severity: "error",
    mistake: "An autoscaler aims at a utilization of CPU or memory, and a container requests none.",
    consequence: "Utilization is a share of the request, so the autoscaler has no figure and never scales on it.",
    fix: "Set that resource under `resources.requests` in every container.",
  },
  "pvc-no-provisioner": {
    severity: "error",
    mistake: "No StorageClass or CSI driver of the spec's EKS cluster can serve a PersistentVolumeClaim.",
    consequence: "The claim and its pods stay Pending, and `up` fails after the cluster is built.",
    fix: "Add `aws-ebs-csi-driver: {}` to `eks.addons`, and name its StorageClass or none.",
  },
  "identity-unused": {
    severity: "warning",
    mistake: "An identity has the name of an app, but another namespace.",
    consequence: "The app's pods get no AWS credentials.",
    fix: "Give the app's namespace; a name alone stands for the platform's.",
  },
  "bootstrap-secret-changed": {
    severity: "warning",
    mistake: "A secret in the values of a chart with `bootstrap: true` has changed since the chart was installed.",
    consequence: "The chart is never upgraded, so its pods go on using the old secret.",
    fix: "Give the new secret to whatever manages the chart now, or run one `up` without `bootstrap: true`.",
  },
  "drain-drops-requests": {
    severity: "warning",
    mistake: "Pods that are a load balancer's direct targets have no `preStop` pause.",
    consequence: "The load balancer learns of a stopping pod late, so each rollout and drain fails some requests.",
    fix: "Add a `preStop` sleep of 10 seconds or more, within `terminationGracePeriodSeconds`.",
  },
} satisfies Rules;
