export interface KubeletSetting {
  kind: "integer" | "text" | "map";
  description: string;
  /** Its key under Bottlerocket's `settings.kubernetes`. */
  bottlerocket: string;
  /** Its kubelet flag, for Amazon Linux 2's bootstrap script. */
  flag: string;
}

function setting(kind: KubeletSetting["kind"], flag: string, description: string, bottlerocket = flag): KubeletSetting {
  return { kind, description, bottlerocket, flag };
}

/** The settings that all three operating systems support, by their names in a KubeletConfiguration. */
export const KUBELET_SETTINGS: Readonly<Record<string, KubeletSetting>> = {
  maxPods: setting("integer", "max-pods", "The maximum number of pods on a node."),
  podPidsLimit: setting("integer", "pod-max-pids", "The maximum number of processes in a pod.", "pod-pids-limit"),
  kubeReserved: setting("map", "kube-reserved", "Resources reserved for Kubernetes system daemons."),
  systemReserved: setting("map", "system-reserved", "Resources reserved for the operating system."),
  evictionHard: setting(
    "map",
    "eviction-hard",
    "Hard eviction thresholds, at which the kubelet evicts pods with no grace period.",
  ),
  cpuManagerPolicy: setting("text", "cpu-manager-policy", "`static` gives Guaranteed pods exclusive CPUs."),
  containerLogMaxSize: setting(
    "text",
    "container-log-max-size",
    "The size at which a container log is rotated, such as 50Mi.",
  ),
  containerLogMaxFiles: setting(
    "integer",
    "container-log-max-files",
    "The maximum number of log files for a container.",
  ),
  registryPullQPS: setting("integer", "registry-qps", "The maximum number of image pulls per second."),
  registryBurst: setting("integer", "registry-burst", "The maximum burst of image pulls."),
  imageGCHighThresholdPercent: setting(
    "integer",
    "image-gc-high-threshold",
    "The disk usage, in percent, that starts image garbage collection.",
    "image-gc-high-threshold-percent",
  ),
  imageGCLowThresholdPercent: setting(
    "integer",
    "image-gc-low-threshold",
    "The disk usage, in percent, that image garbage collection frees space down to.",
    "image-gc-low-threshold-percent",
  ),
};
