import type { Fields } from "../../collections/fields.ts";
import type { NodeTaint } from "../../kubernetes/scheduling.ts";

/** The provider's further fields of a pool that recreate its nodes. Only a patch can set them. */
export const FORCES_NEW_NODES = [
  ...["osDiskType", "osSku", "kubeletConfig", "kubeletDiskType", "linuxOsConfig", "fipsEnabled", "snapshotId"],
  ...["hostEncryptionEnabled", "nodePublicIpEnabled", "ultraSsdEnabled", "podSubnetId", "workloadRuntime", "gpuDriver"],
];

/** What Azure can change only by recreating the nodes, which it does without draining them. */
export interface PoolShape {
  vmSize: string;
  zones: string[];
  diskGb?: number | undefined;
  maxPods?: number | undefined;
  /** Those of `FORCES_NEW_NODES` that patches set. */
  patched?: Fields | undefined;
}

export interface AksPool extends PoolShape {
  /** Its name in the spec. */
  name: string;
  /** Its name in Azure. */
  id: string;
  /** The id that it would have without its patches, by which they name it. */
  plainId?: string | undefined;
  patches?: Fields[] | undefined;
  mode: "System" | "User";
  capacity: "on-demand" | "spot";
  size: { min: number; desired?: number | undefined; max: number };
  /** The size that an autoscaled pool is created with. */
  startSize: number;
  labels: Record<string, string>;
  taints: NodeTaint[];
  maxSurge: string;
  /** No part of the id: it follows from the size, and a pool that runs keeps the value that Azure reports. */
  gpuDriver?: string | undefined;
  version: string;
}

export interface AksNetwork {
  name: string;
  cidr: string;
  subnetName: string;
  subnet: string;
  serviceCidr: string;
  podCidr: string;
}

/** When AKS may patch the nodes' operating system by itself. */
export interface NodeOsUpgrade {
  channel: string;
  dayOfWeek: string;
  startTime: string;
  utcOffset: string;
  durationHours: number;
}

export interface AksModel {
  format: 1;
  target: "aks";
  name: string;
  /** Absent offline. */
  identity?: { subscription: string } | undefined;
  /** Where its resources are kept in the management cluster. */
  namespace: string;
  /** The control plane's version, with or without a patch. */
  kubernetes: string;
  location: string;
  /** The zones of a pool that names none. They are stored, since a location may gain zones later. */
  zones: string[];
  protect: boolean;
  tags: Record<string, string>;
  /** Every key that `tags` has had, in lower case. Azure's copy of a removed tag must not pass for someone else's. */
  ownTagKeys?: string[] | undefined;
  /** By kind, the tags that others, such as Azure Policy, have set. */
  externalTags?: Record<string, Record<string, string>> | undefined;
  /** A borrowed group existed before the platform, and is only observed. */
  resourceGroup: { name: string; borrowed: boolean };
  dnsPrefix: string;
  network: AksNetwork;
  publicCidrs?: string[] | undefined;
  tier: "standard" | "free";
  nodeOsUpgrade?: NodeOsUpgrade | undefined;
  /** The live ids that the identity's role on the subnet needs; absent until both exist. */
  grant?: { subnetId: string; principalId: string } | undefined;
  /** It is a part of the cluster's own resource. */
  firstPool: AksPool;
  pools: AksPool[];
  /** By kind; the pools hold their own. */
  patches: Record<string, Fields[]>;
}

export function allPools({ firstPool, pools }: AksModel): AksPool[] {
  return [firstPool, ...pools];
}

export function isAutoscaled({ size }: Pick<AksPool, "size">): boolean {
  return size.min < size.max;
}
