import type { ObjectHead } from "../../kubernetes/objects.ts";

const CONFIGURATION = 2;
const NODE_PROVISIONING = 3;
const EVERYTHING_ELSE = 6;

const RANKS: Readonly<Record<string, number>> = {
  Namespace: 0,
  CustomResourceDefinition: 1,
  ClusterRole: CONFIGURATION,
  ClusterRoleBinding: CONFIGURATION,
  ConfigMap: CONFIGURATION,
  IngressClass: CONFIGURATION,
  LimitRange: CONFIGURATION,
  NetworkPolicy: CONFIGURATION,
  PersistentVolume: CONFIGURATION,
  PersistentVolumeClaim: CONFIGURATION,
  PriorityClass: CONFIGURATION,
  ResourceQuota: CONFIGURATION,
  Role: CONFIGURATION,
  RoleBinding: CONFIGURATION,
  Secret: CONFIGURATION,
  ServiceAccount: CONFIGURATION,
  StorageClass: CONFIGURATION,
  Service: 4,
  CronJob: 5,
  DaemonSet: 5,
  Deployment: 5,
  Job: 5,
  Pod: 5,
  StatefulSet: 5,
  Ingress: 7,
  // A webhook that is registered before its pods run would refuse what comes after it.
  APIService: 8,
  MutatingWebhookConfiguration: 8,
  ValidatingWebhookConfiguration: 8,
};

const BUILT_IN_API = /^(v1|[a-z]+\/.*|(rbac\.authorization|[a-z]+)\.k8s\.io\/.*)$/;

function isBuiltIn({ apiVersion }: Pick<ObjectHead, "apiVersion">): boolean {
  return BUILT_IN_API.test(apiVersion);
}

/** Objects are applied from the lowest rank up, and deleted from the highest down. */
export function applyRank(object: ObjectHead): number {
  if (isBuiltIn(object)) return RANKS[object.kind] ?? EVERYTHING_ELSE;
  return /^karpenter\./.test(object.apiVersion) ? NODE_PROVISIONING : EVERYTHING_ELSE;
}

/** A chart's pods may need it to start: a namespace, a CRD, a Secret, a storage class. */
export function precedesCharts(object: ObjectHead): boolean {
  return applyRank(object) <= CONFIGURATION;
}
