import type * as k8s from "@kubernetes/client-node";

/** A type of the Kubernetes client library as it looks in JSON, where times are strings. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T]: Wire<T[Key]> }
      : T;

export type ObjectMeta = Wire<k8s.V1ObjectMeta> & { name: string };

/** What identifies an object. */
export interface ObjectHead {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Any Kubernetes object. */
export type KubeObject = ObjectHead & { [field: string]: unknown };

/** An object of a known kind: `Typed<V1Job>`. It can be used wherever a `KubeObject` is asked for. */
export type Typed<T> = Omit<Wire<T>, keyof ObjectHead> & Pick<ObjectHead, keyof ObjectHead>;

export type ConfigMap = Typed<k8s.V1ConfigMap>;
export type CronJob = Typed<k8s.V1CronJob>;
export type DaemonSet = Typed<k8s.V1DaemonSet>;
export type Deployment = Typed<k8s.V1Deployment>;
export type EndpointSlice = Typed<k8s.V1EndpointSlice>;
export type HorizontalPodAutoscaler = Typed<k8s.V2HorizontalPodAutoscaler>;
export type Ingress = Typed<k8s.V1Ingress>;
export type IngressClass = Typed<k8s.V1IngressClass>;
export type Job = Typed<k8s.V1Job>;
export type KubeEvent = Typed<k8s.CoreV1Event>;
export type Lease = Typed<k8s.V1Lease>;
export type Namespace = Typed<k8s.V1Namespace>;
export type Node = Typed<k8s.V1Node>;
export type Pod = Typed<k8s.V1Pod>;
export type PodDisruptionBudget = Typed<k8s.V1PodDisruptionBudget>;
export type Secret = Typed<k8s.V1Secret>;
export type Service = Typed<k8s.V1Service>;
export type ServiceAccount = Typed<k8s.V1ServiceAccount>;
export type StatefulSet = Typed<k8s.V1StatefulSet>;

/** `Kind/namespace/name`, or `Kind/name` outside namespaces: how plans, findings and patches name an object. */
export function objectAddress({ kind, metadata }: Pick<ObjectHead, "kind" | "metadata">): string {
  return metadata.namespace ? `${kind}/${metadata.namespace}/${metadata.name}` : `${kind}/${metadata.name}`;
}
