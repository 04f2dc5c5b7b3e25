import type { Rules } from "./rule.ts";

export const NETWORK_RULES = {
  "cluster-replaced": {
    severity: "error",
    mistake: "A change can be made only by deleting the cluster and making a new one.",
    consequence: "Every workload and all that the cluster stores is lost.",
    fix: "Keep the old value, or build a second platform and move over.",
  },
  "subnet-no-public-ip": {
    severity: "error",
    mistake: "Nodes are in a public subnet that assigns no public addresses.",
    consequence: "They cannot reach the internet, and the node group fails.",
    fix: "Set `map_public_ip_on_launch`, or use private subnets.",
  },
  "subnet-tags": {
    severity: "error",
    mistake: "The subnets are tagged for another cluster only, or for no load balancer role.",
    consequence: "The controller finds no subnets, and Ingresses get no address.",
    fix: "Tag them `kubernetes.io/role/elb` or `internal-elb`, and for this cluster if any cluster is named.",
  },
  "subnet-capacity": {
    severity: "error",
    mistake: "The subnets have too few addresses or zones for the cluster, its pods or a load balancer.",
    consequence: "Pods get no address, or the resource cannot be made.",
    fix: "Use larger subnets, in two zones or more.",
  },
  "cidr-overlap": {
    severity: "error",
    mistake: "Two ranges overlap that must not, such as the Services' range and the network's.",
    consequence: "The cloud refuses them, or traffic goes to the wrong place.",
    fix: "Choose ranges that are apart.",
  },
  "endpoint-open": {
    severity: "warning",
    mistake: "The Kubernetes API is open to the whole internet.",
    consequence: "A leaked credential or a flaw in the server can be used from anywhere.",
    fix: "List the ranges that need it.",
  },
  "endpoint-reserved": {
    severity: "warning",
    mistake: "A range that may reach the Kubernetes API is reserved, as the placeholder `203.0.113.7/32` is.",
    consequence:
      "It is nobody's address, and EKS refuses it once the VPC is built. Against AWS itself, `plan` and `up` therefore refuse it first, whatever is allowed.",
    fix: "Write your own address with /32 after it; `curl https://checkip.amazonaws.com` prints it.",
  },
  "load-balancer-zones": {
    severity: "error",
    mistake: "A load balancer has too few subnets, or none in a zone where its pods may run.",
    consequence: "It is never created, or the pods in that zone get no traffic and never turn Ready.",
    fix: "Give it a subnet in every zone that has nodes, or keep the nodes out of that zone.",
  },
  "instance-type-unavailable": {
    severity: "error",
    mistake:
      "The region does not offer one of a pool's instance types, or one of the pool's zones offers none of them.",
    consequence: "EKS refuses the node group, after the control plane is built.",
    fix: "Choose other types, or set the pool's `zones`.",
  },
  "state-local": {
    severity: "warning",
    mistake: "The state is a local file.",
    consequence: "If the file is lost, so is the record of what was made; and a second machine cannot share it.",
    fix: "Set `eks.state.bucket`.",
  },
} satisfies Rules;
