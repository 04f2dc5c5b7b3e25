import type { IngressClass } from "../../catalog/kubernetes-objects.ts";
import { CHART_ANNOTATION } from "../../catalog/labels.ts";
import { DEFAULT_REPLICAS } from "../../spec/schema/apps.ts";
import type { Spec } from "../../spec/schema/spec.ts";
import type { ClusterProfile } from "../cluster-contents.ts";
import { preStopSeconds, preStopSleep, spreadOverNodesAndZones } from "../workloads/draining.ts";
import { loadBalancerAnnotations } from "../workloads/load-balancer.ts";
import type { Values } from "./values.ts";

/** A controller sleeps this much longer than an app, since clients hold their connections to its very pod. */
const EXTRA_SLEEP_SECONDS = 5;
/** Traefik cuts idle connections when it stops, racing with their next request. So none outlives the sleep. */
const KEEP_ALIVE_SECONDS = 10;
/** With the sleep before it, this fits into the 60 seconds that Traefik's chart gives a pod to stop. */
const OPEN_REQUESTS_SECONDS = 30;
/** Traefik's /ping answers before it has read its routes, and a pod that got traffic then would answer 404. */
const READ_ROUTES_SECONDS = 10;
const REQUESTS = { requests: { cpu: "100m", memory: "128Mi" } };

/** It belongs to neither chart, so that the routes keep their class when one controller replaces the other. */
export function nginxClass(chart: string): IngressClass {
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "IngressClass",
    metadata: { name: "nginx", annotations: { [CHART_ANNOTATION]: chart } },
    spec: { controller: "k8s.io/ingress-nginx" },
  };
}

export function traefikValues(spec: Spec, profile: ClusterProfile): Values {
  const { replicas = DEFAULT_REPLICAS, scheme = "internet-facing" } = spec.ingress?.nginx ?? {};
  const draining = {
    transport: { keepAliveMaxTime: `${KEEP_ALIVE_SECONDS}s`, lifeCycle: { graceTimeOut: `${OPEN_REQUESTS_SECONDS}s` } },
  };
  return {
    global: { checkNewVersion: false, sendAnonymousUsage: false },
    deployment: {
      replicas,
      lifecycle: preStopSleep(
        profile.kubernetes ?? spec.kubernetes,
        preStopSeconds(spec, profile) + EXTRA_SLEEP_SECONDS,
      ),
    },
    readinessProbe: { initialDelaySeconds: READ_ROUTES_SECONDS },
    podDisruptionBudget: { enabled: true, maxUnavailable: 1 },
    topologySpreadConstraints: spreadOverNodesAndZones({ "app.kubernetes.io/name": "traefik" }),
    resources: REQUESTS,
    // The chart's own class would make itself the cluster's default.
    ingressClass: { enabled: false },
    providers: {
      kubernetesIngress: { enabled: false },
      kubernetesIngressNGINX: { enabled: true, publishService: { enabled: true }, proxyConnectTimeout: 5 },
    },
    ports: { web: draining, websecure: draining },
    service: { annotations: loadBalancerAnnotations(profile, scheme) },
  };
}

export function ingressNginxValues(spec: Spec, profile: ClusterProfile): Values {
  const { replicas = DEFAULT_REPLICAS, scheme = "internet-facing" } = spec.ingress?.nginx ?? {};
  // Azure probes an HTTP port at /, where the 404 would mark every node as down.
  const probe = profile.cloud.kind !== "aws" && {
    "service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path": "/healthz",
  };
  return {
    controller: {
      replicaCount: replicas,
      maxUnavailable: 1,
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      topologySpreadConstraints: spreadOverNodesAndZones({ "app.kubernetes.io/name": "ingress-nginx" }),
      resources: REQUESTS,
      extraArgs: { "shutdown-grace-period": String(preStopSeconds(spec, profile) + EXTRA_SLEEP_SECONDS) },
      ingressClassResource: { enabled: false },
      service: { annotations: { ...loadBalancerAnnotations(profile, scheme), ...probe } },
    },
  };
}
