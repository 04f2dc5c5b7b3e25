import type { NodeOs } from "../../catalog/machine-images.ts";

/**
 * An EKS platform's infrastructure. It is stored as it is, so a field may be added but never renamed. Offline, a value
 * that needs a lookup in AWS is absent, and Terraform resolves it with a data source.
 */
export interface EksModel {
  format: 1;
  target: "eks";
  name: string;
  /** Where it was applied; absent offline. `endpoint` is the override of AWS's endpoints, if any. */
  identity?: { account: string; region: string; endpoint: string | null };
  region: string;
  /** The only account that it may be applied to. */
  accountId?: string;
  state?: StateBackend;
  tags: Record<string, string>;
  protect: boolean;
  permissionsBoundary?: string;
  /** An ARN, or `create`. */
  kmsKey?: string;
  network: Network;
  cluster: ControlPlane;
  access: AccessEntry[];
  irsa: boolean;
  identities: WorkloadIdentity[];
  addons: Addon[];
  /** During a replacement, two of these have the same name. */
  pools: Pool[];
  /** The load balancer controller, whose IAM policy follows its chart. */
  controller: { chartVersion: string };
  karpenter?: Karpenter;
  autoscaler?: boolean;
  dns?: Dns;
  /** In the spec's order. Those of a pool's resources are taken from the pool. */
  patches?: Patch[];
  /** The user's own files, by name. */
  terraform?: Record<string, string>;
}

export interface Patch {
  pattern: string;
  body: Record<string, unknown>;
}

export interface Dns {
  zone: string;
  zoneId?: string;
  /** The hosts for which we requested a certificate from ACM. */
  certificates: string[];
}

export interface StateBackend {
  bucket: string;
  key: string;
  region: string;
}

export type Tier = "public" | "private";

export type Network = OwnNetwork | ExistingNetwork;

export interface OwnNetwork {
  kind: "own";
  cidr: string;
  nat: "single" | "per-zone" | "none";
  /** In the order of their slots. */
  zones: ZoneSlot[];
}

/** A zone never changes its slot, 1 to 6. The slot names its subnets and fixes their ranges. */
export interface ZoneSlot {
  slot: number;
  zone?: string;
  publicCidr: string;
  privateCidr: string;
}

export interface ExistingNetwork {
  kind: "existing";
  vpcId: string;
  subnets: ExistingSubnet[];
}

export interface ExistingSubnet {
  id: string;
  tier: Tier;
  zone?: string;
  /** The tags that slipway added. `down` removes these and nothing else of the subnet. */
  addedTags: Record<string, string>;
}

/** `private_1` or `public_2` in our own VPC; the subnet's id in one that exists. */
export type SubnetKey = string;

export interface ControlPlane {
  version: string;
  /** Their zones can never change. */
  subnets: SubnetKey[];
  serviceCidr?: string;
  /** Null when the endpoint is private only. */
  publicCidrs: string[] | null;
  logs: { types: string[]; retentionDays: number };
  /** The principal that created the cluster. It is an admin in `access`, whoever calls later. */
  creator?: string;
}

export interface AccessEntry {
  principal: string;
  groups: string[];
  /** Each by its name under `cluster-access-policy/`. With no namespaces it applies to the whole cluster. */
  policies: { name: string; namespaces: string[] }[];
}

export interface WorkloadIdentity {
  namespace: string;
  serviceAccount: string;
  via: "pod-identity" | "irsa";
  policyArns: string[];
  /** An IAM policy document. */
  policy?: Record<string, unknown>;
}

export interface Addon {
  name: string;
  version?: string;
  /** Whether the spec gave the version. */
  pinned: boolean;
  /** The Kubernetes version that `version` was chosen for. */
  kubernetes: string;
  configuration?: Record<string, unknown>;
}

export interface Pool {
  /** Its name in the spec. */
  name: string;
  /** `<name>_<hash>`: the node group's name, and the last part of its Terraform addresses. */
  id: string;
  /** The Kubernetes version of its nodes. */
  version: string;
  managed: boolean;
  instanceTypes: string[];
  capacity: "on-demand" | "spot";
  os: NodeOs;
  image: Image;
  tier: Tier;
  subnets: SubnetKey[];
  /** Offline in a VPC that exists: the zones by which `subnets` are still to be narrowed. */
  onlyZones?: string[];
  /** A pool without `desired` starts at `min`. */
  size: { min: number; desired?: number; max: number };
  /**
   * The size that applying this Model gives the pool; without it, the live size is left alone. It is never stored,
   * and of a list of stages only one may carry it.
   */
  resizeTo?: number;
  maxUnavailable: { count: number } | { percent: number };
  disk: Disk;
  labels: Record<string, string>;
  taints: Taint[];
  /** By their names in a KubeletConfiguration. */
  kubelet: Record<string, unknown>;
  tags: Record<string, string>;
  ssm: boolean;
  /** The user's own text, as written. */
  userData?: string;
  securityGroups: string[];
  /** The spec's patches as they were for this pool. */
  patches?: Patch[];
  /** The id that it would have without them, if that is another. */
  unpatchedId?: string;
  /** Its group stays on the launch template version that it has, until the stage that rolls the pool. */
  holdsTemplate?: true;
}

export type Image =
  /** EKS chooses it, and joins the node itself. `release` is set once images have been refreshed. */
  | { source: "eks"; amiType: string; release?: string }
  | { source: "parameter"; parameter: string; id?: string }
  | { source: "given"; id: string };

export interface Disk {
  sizeGb: number;
  type: string;
  iops?: number;
  throughput?: number;
  encrypted: boolean;
}

export interface Taint {
  key: string;
  value?: string;
  effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

export interface Karpenter {
  /** The Kubernetes version that `imageRelease` was looked up for. */
  kubernetes: string;
  /** The AL2023 release that its nodes are pinned to, such as `v20260724`. */
  imageRelease?: string;
}
