import type { Rules } from "./rule.ts";

export const NODES_RULES = {
  "pool-size": {
    severity: "error",
    mistake: "A pool's sizes are out of order, or `min` is raised above the live desired size.",
    consequence: "The cloud refuses the change.",
    fix: "Keep min ≤ desired ≤ max; raise desired first.",
  },
  "pool-replaced": {
    severity: "error",
    mistake: "A change replaces a node group in place.",
    consequence: "Its nodes all go at once, and it comes back at its configured size, not its live one.",
    fix: "Add a new group at the live size, drain the old one, then remove it. `slipway up` does so by itself.",
  },
  "volume-zone": {
    severity: "error",
    mistake: "A change drains the last node that can attach a bound PersistentVolume, such as the last in its zone.",
    consequence: "The volume's pod is evicted and stays Pending.",
    fix: "Keep a node of the pod's pool in the volume's zone, or first restore the data from a snapshot in another zone.",
  },
  "pod-no-controller": {
    severity: "warning",
    mistake: "A node that is about to be drained runs a pod that has no controller.",
    consequence: "The drain deletes the pod, and nothing recreates it.",
    fix: "Let the pod finish first, or run it from a Deployment, StatefulSet or Job.",
  },
  "pool-capacity": {
    severity: "warning",
    mistake: "The pools cannot hold the pods that are asked for.",
    consequence: "Pods stay Pending.",
    fix: "Use more or larger nodes.",
  },
  "pool-unscaled": {
    severity: "warning",
    mistake: "A pool's `max` is above its `min`, and nothing scales it.",
    consequence: "It stays at its first size while pods wait for room.",
    fix: "Set `eks.autoscaler: true`, or give the pool one size.",
  },
  "ami-family": {
    severity: "error",
    mistake: "A pool's image family does not exist for this Kubernetes version, or does not fit its instance types.",
    consequence: "The node group cannot be made or upgraded.",
    fix: "Use AL2023 or Bottlerocket, and instance types of one architecture.",
  },
  "user-data-format": {
    severity: "error",
    mistake:
      "User data is not in the form that the pool's image and kind need, such as MIME multi-part for a managed group.",
    consequence: "The node group fails, or the script never runs.",
    fix: "Wrap the script as MIME multi-part; give Bottlerocket TOML.",
  },
  "user-data-bootstrap": {
    severity: "error",
    mistake: "User data does not join the node to the cluster in the way that its image needs.",
    consequence: "Instances start, and never become nodes.",
    fix: "Give AL2023 a NodeConfig, and call `bootstrap.sh` on AL2 only.",
  },
  "node-no-egress": {
    severity: "error",
    mistake: "Nodes have no way out to the control plane and the image registries.",
    consequence: "They never join the cluster.",
    fix: "Give their subnets a NAT gateway or VPC endpoints, and their security groups an egress rule.",
  },
} satisfies Rules;
