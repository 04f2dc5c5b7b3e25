/** A chart that slipway installs automatically. */
export interface ChartPin {
  /** The chart's name, which is also the release's. */
  chart: string;
  repository: string;
  version: string;
  namespace: string;
}

/** As of August 2026, from each project's own repository. */
export const CHARTS = {
  loadBalancerController: {
    chart: "aws-load-balancer-controller",
    repository: "https://aws.github.io/eks-charts",
    version: "3.4.0",
    namespace: "kube-system",
  },
  traefik: {
    chart: "traefik",
    repository: "https://traefik.github.io/charts",
    version: "41.3.0",
    namespace: "traefik",
  },
  ingressNginx: {
    chart: "ingress-nginx",
    repository: "https://kubernetes.github.io/ingress-nginx",
    version: "4.15.1",
    namespace: "ingress-nginx",
  },
  certManager: {
    chart: "cert-manager",
    repository: "https://charts.jetstack.io",
    version: "v1.21.1",
    namespace: "cert-manager",
  },
  metricsServer: {
    chart: "metrics-server",
    repository: "https://kubernetes-sigs.github.io/metrics-server",
    version: "3.13.1",
    namespace: "kube-system",
  },
} as const satisfies Record<string, ChartPin>;

/** The service account that the load balancer controller runs under, and that its IAM role is bound to. */
export const CONTROLLER_SERVICE_ACCOUNT = { namespace: "kube-system", name: "aws-load-balancer-controller" } as const;
