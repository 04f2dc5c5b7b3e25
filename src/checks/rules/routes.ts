import type { Rules } from "./rule.ts";

export const ROUTES_RULES = {
  "route-shadowed": {
    severity: "error",
    mistake: "An earlier rule matches every request that a later one would, as a catch-all `/` does before `/api`.",
    consequence: "The later backend never gets a request.",
    fix: "Order the more specific rule first, or remove one of the two.",
  },
  "route-wildcard-in-path": {
    severity: "error",
    mistake: "A `Prefix` or `Exact` path holds `*` or `?`.",
    consequence:
      "The load balancer controller refuses the Ingress, and stops updating every Ingress in its group. ingress-nginx and Traefik refuse the Ingress.",
    fix: "Drop the wildcard, or use `pathType: ImplementationSpecific`.",
  },
  "route-backend-missing": {
    severity: "error",
    mistake:
      "A route names a Service, port or action that does not exist. A Service that is merely not among the inputs is a warning.",
    consequence: "Its requests fail with 503.",
    fix: "Name one of the Service's ports, or add the Service.",
  },
  "route-refused": {
    severity: "error",
    mistake: "An Ingress names a class that does not exist, or that shuts its namespace out.",
    consequence: "It gets no load balancer, and if it had one, its whole group stops being updated.",
    fix: "Name a class that admits the namespace.",
  },
  "route-host-split": {
    severity: "warning",
    mistake: "One host has routes on two load balancers, such as a public and an internal one.",
    consequence: "A DNS zone points a name at one of them only, so the other's routes get no requests.",
    fix: "Give the routes on one of them a host of their own, or keep that one's record in a private zone.",
  },
  "alb-annotation-invalid": {
    severity: "error",
    mistake: "An `alb.ingress.kubernetes.io` annotation has a value that the controller cannot use.",
    consequence: "The controller stops updating every Ingress in the group.",
    fix: "Correct the value.",
  },
  "alb-group-conflict": {
    severity: "error",
    mistake: "Two Ingresses of one group disagree on a setting that the load balancer has only once.",
    consequence: "The controller stops updating the whole group.",
    fix: "Give both the same value, set it on one only, or split the group.",
  },
  "alb-group-cross-namespace": {
    severity: "warning",
    mistake: "One group has Ingresses from several namespaces, or a stranger's Ingress has joined a platform's group.",
    consequence: "Whoever can write an Ingress in any of them can take over the others' routes.",
    fix: "Limit the class to trusted namespaces, or use a group for each.",
  },
  "alb-target-type": {
    severity: "error",
    mistake: "Targets are instances, which is the default, but the Service has no node port.",
    consequence: "The controller cannot register targets, and the group is not updated.",
    fix: "Set `alb.ingress.kubernetes.io/target-type: ip`, or make the Service a NodePort.",
  },
  "alb-quota": {
    severity: "error",
    mistake: "A rule or a group is past one of the load balancer's quotas.",
    consequence: "AWS refuses the change, and the load balancer keeps its old rules.",
    fix: "Split the rule or the group.",
  },
  "alb-replaced": {
    severity: "error",
    mistake: "A change of a group's name or scheme replaces its load balancer.",
    consequence: "The DNS name changes, and requests to the old one fail.",
    fix: "Keep the old value, or plan the DNS change and pass `--allow alb-replaced`.",
  },
  "nginx-regex-spreads": {
    severity: "warning",
    mistake: "One Ingress turns on `use-regex` or `rewrite-target` for a host that others share.",
    consequence: "Every path of that host becomes a case-insensitive regular expression, in the other Ingresses too.",
    fix: "Give that Ingress a host of its own, or check that each path still means what it should.",
  },
  "nginx-canary-orphan": {
    severity: "error",
    mistake: "A canary Ingress has no ordinary Ingress with the same host and path.",
    consequence: "The canary is ignored, and gets no requests.",
    fix: "Add the main Ingress, or correct the host and path.",
  },
  "nginx-annotation-unsupported": {
    severity: "warning",
    mistake: "An `nginx.ingress.kubernetes.io` annotation is one that Traefik does not honour.",
    consequence: "The setting is dropped without a word.",
    fix: "Remove it, or use Traefik's own means.",
  },
  "nginx-traefik-differs": {
    severity: "warning",
    mistake: "Traefik sends some request elsewhere than ingress-nginx does.",
    consequence: "That request changes its backend when the controller is swapped.",
    fix: "Rewrite the paths so that both agree; `slipway routes --url` shows where a request goes.",
  },
  "traefik-resources-dropped": {
    severity: "error",
    mistake:
      "The installed Traefik reads IngressRoutes or Middlewares that are not in the spec, and the spec does not say whether it should.",
    consequence: "Requests that depend on them would fail.",
    fix: "Set `ingress.nginx.values.providers.kubernetesCRD.enabled` to `true` to go on serving them, or to `false` if they are another Traefik's.",
  },
  "controller-missing": {
    severity: "error",
    mistake: "A route's ingress class is not in the cluster, and nothing in the spec installs it.",
    consequence: "The route never gets an address.",
    fix: "Install its controller first, or send the route through another with `via`.",
  },
  "certificate-missing": {
    severity: "error",
    mistake: "An ALB route has `tls: auto`, and ACM has no issued certificate for its host.",
    consequence: "The controller refuses the route, and with it every change to its group.",
    fix: "Request and validate one in ACM, or set `dns.zone` to have slipway do that.",
  },
  "certificate-pending": {
    severity: "warning",
    mistake: "A certificate of `tls: auto` has not been issued.",
    consequence: "Until it is, clients get the controller's own certificate, which they do not trust.",
    fix: "Point the host's DNS record at the load balancer. cert-manager then finishes by itself.",
  },
  "ingress-nginx-retired": {
    severity: "warning",
    mistake: "The platform uses ingress-nginx, which is retired.",
    consequence: "It gets no security fixes.",
    fix: "Use the default controller, Traefik, which reads the same class and annotations.",
  },
} satisfies Rules;
