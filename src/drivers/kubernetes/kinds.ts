import type * as objects from "../../kubernetes/objects.ts";
import type { Kind } from "./discovery.ts";

/** A kind that carries its objects' type, so that `client.list(PODS)` gives pods. */
export type KindOf<T> = Kind & { readonly objectType?: T };

export function kindOf<T = objects.KubeObject>(apiVersion: string, kind: string): KindOf<T> {
  return { apiVersion, kind };
}

export const CONFIG_MAPS = kindOf<objects.ConfigMap>("v1", "ConfigMap");
export const EVENTS = kindOf<objects.KubeEvent>("v1", "Event");
export const NAMESPACES = kindOf<objects.Namespace>("v1", "Namespace");
export const NODES = kindOf<objects.Node>("v1", "Node");
export const PODS = kindOf<objects.Pod>("v1", "Pod");
export const SECRETS = kindOf<objects.Secret>("v1", "Secret");
export const SERVICES = kindOf<objects.Service>("v1", "Service");
export const SERVICE_ACCOUNTS = kindOf<objects.ServiceAccount>("v1", "ServiceAccount");
export const DAEMON_SETS = kindOf<objects.DaemonSet>("apps/v1", "DaemonSet");
export const DEPLOYMENTS = kindOf<objects.Deployment>("apps/v1", "Deployment");
export const STATEFUL_SETS = kindOf<objects.StatefulSet>("apps/v1", "StatefulSet");
export const JOBS = kindOf<objects.Job>("batch/v1", "Job");
export const CRON_JOBS = kindOf<objects.CronJob>("batch/v1", "CronJob");
export const AUTOSCALERS = kindOf<objects.HorizontalPodAutoscaler>("autoscaling/v2", "HorizontalPodAutoscaler");
export const LEASES = kindOf<objects.Lease>("coordination.k8s.io/v1", "Lease");
export const ENDPOINT_SLICES = kindOf<objects.EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice");
export const INGRESSES = kindOf<objects.Ingress>("networking.k8s.io/v1", "Ingress");
export const INGRESS_CLASSES = kindOf<objects.IngressClass>("networking.k8s.io/v1", "IngressClass");
export const DISRUPTION_BUDGETS = kindOf<objects.PodDisruptionBudget>("policy/v1", "PodDisruptionBudget");
export const REPLICA_SETS = kindOf<objects.ReplicaSet>("apps/v1", "ReplicaSet");
export const PERSISTENT_VOLUMES = kindOf<objects.PersistentVolume>("v1", "PersistentVolume");
export const PERSISTENT_VOLUME_CLAIMS = kindOf<objects.PersistentVolumeClaim>("v1", "PersistentVolumeClaim");
export const STORAGE_CLASSES = kindOf<objects.StorageClass>("storage.k8s.io/v1", "StorageClass");
