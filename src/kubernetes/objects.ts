import type * as apps from "kubernetes-types/apps/v1.js";
import type * as autoscaling from "kubernetes-types/autoscaling/v2.js";
import type * as batch from "kubernetes-types/batch/v1.js";
import type * as coordination from "kubernetes-types/coordination/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import type * as discovery from "kubernetes-types/discovery/v1.js";
import type * as meta from "kubernetes-types/meta/v1.js";
import type * as networking from "kubernetes-types/networking/v1.js";
import type * as policy from "kubernetes-types/policy/v1.js";
import type * as storage from "kubernetes-types/storage/v1.js";

export type ObjectMeta = meta.ObjectMeta & { name: string };

/** What identifies an object. */
export interface ObjectHead {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Any Kubernetes object. */
export type KubeObject = ObjectHead & { [field: string]: unknown };

/** An object of a known kind: `Typed<batch.Job>`. It can be used wherever a `KubeObject` is asked for. */
export type Typed<T> = Omit<T, keyof ObjectHead> & Pick<ObjectHead, keyof ObjectHead>;

export type ConfigMap = Typed<core.ConfigMap>;
export type CronJob = Typed<batch.CronJob>;
export type DaemonSet = Typed<apps.DaemonSet>;
export type Deployment = Typed<apps.Deployment>;
export type EndpointSlice = Typed<discovery.EndpointSlice>;
export type HorizontalPodAutoscaler = Typed<autoscaling.HorizontalPodAutoscaler>;
export type Ingress = Typed<networking.Ingress>;
export type IngressClass = Typed<networking.IngressClass>;
export type Job = Typed<batch.Job>;
export type KubeEvent = Typed<core.Event>;
export type Lease = Typed<coordination.Lease>;
export type Namespace = Typed<core.Namespace>;
export type Node = Typed<core.Node>;
export type Pod = Typed<core.Pod>;
export type PodDisruptionBudget = Typed<policy.PodDisruptionBudget>;
export type Secret = Typed<core.Secret>;
export type Service = Typed<core.Service>;
export type ServiceAccount = Typed<core.ServiceAccount>;
export type PersistentVolume = Typed<core.PersistentVolume>;
export type PersistentVolumeClaim = Typed<core.PersistentVolumeClaim>;
export type ReplicaSet = Typed<apps.ReplicaSet>;
export type StorageClass = Typed<storage.StorageClass>;
export type StatefulSet = Typed<apps.StatefulSet>;

/** `Kind/namespace/name`, or `Kind/name` outside namespaces: how plans, findings and patches name an object. */
export function objectAddress({ kind, metadata }: Pick<ObjectHead, "kind" | "metadata">): string {
  return metadata.namespace ? `${kind}/${metadata.namespace}/${metadata.name}` : `${kind}/${metadata.name}`;
}
