import { APP_LABEL } from "../../../kubernetes/labels.ts";
import type { Ingress } from "../../../kubernetes/objects.ts";
import { ALB, jsonAnnotation, listenPortsOf } from "./exposed-resources.ts";
import type { BalancerRule, TargetGroup } from "./load-balancers.ts";

export interface Backend {
  service: string;
  port: string | number;
  weight?: number | undefined;
}

export interface IngressPath {
  host: string | undefined;
  /** A value that the ALB's rule must have, where the path's type tells. */
  path: string | undefined;
  /** Empty for a redirect, a fixed answer, or a target group that the controller did not make. */
  backends: Backend[];
}

interface ForwardAction {
  forwardConfig?: { targetGroups?: { serviceName?: string; servicePort?: string | number; weight?: number }[] };
}

/** An Ingress's paths, with the ALB's `actions.*` annotations followed to their Services. */
export function pathsOf(ingress: Ingress): IngressPath[] {
  return (ingress.spec?.rules ?? []).flatMap(({ host, http }) =>
    (http?.paths ?? []).map(({ path = "", pathType, backend: { service } }): IngressPath => {
      const value = pathType === "Prefix" ? `${path.replace(/\/$/, "")}/*` : pathType === "Exact" ? path : undefined;
      if (!service) return { host, path: value, backends: [] };
      const port = service.port?.number ?? service.port?.name ?? "";
      if (port !== "use-annotation") return { host, path: value, backends: [{ service: service.name, port }] };
      const groups =
        jsonAnnotation<ForwardAction>(ingress, `${ALB}actions.${service.name}`)?.forwardConfig?.targetGroups ?? [];
      const backends = groups.flatMap(({ serviceName, servicePort = "", weight }) =>
        serviceName ? [{ service: serviceName, port: servicePort, weight }] : [],
      );
      return { host, path: value, backends };
    }),
  );
}

export interface RuleMatch {
  /** What the load balancer still lacks, or has too much of. */
  missing: string | undefined;
  /** The target groups behind the Ingress's rules. */
  groups: { id: string; service: string }[];
  rules: BalancerRule[];
}

/** Finds an Ingress's paths among the rules that a load balancer has now. */
export function matchRules(
  ingress: Ingress,
  rules: readonly BalancerRule[],
  hasService: (name: string) => boolean,
): RuleMatch {
  const { namespace, name, labels } = ingress.metadata;
  const generated = labels?.[APP_LABEL] !== undefined;
  // In a hand-written group, `ssl-redirect` or an earlier redirect takes the rules away from a port.
  const ports = generated ? listenPortsOf(ingress).map(({ port }) => port) : [undefined];
  const groupFor = (rule: BalancerRule, { service, port }: Backend): TargetGroup | undefined =>
    rule.groups.find(({ resource }) => resource === `${namespace}/${name}-${service}:${port}`);
  const match: RuleMatch = { missing: undefined, groups: [], rules: [] };
  for (const { host, path, backends } of pathsOf(ingress)) {
    if (backends.some(({ service }) => !hasService(service)) || (backends.length === 0 && !generated)) continue;
    const fits = (rule: BalancerRule): boolean =>
      (host === undefined || rule.hosts.includes(host)) &&
      (path === undefined || rule.paths.includes(path)) &&
      (!generated || rule.groups.length === backends.length) &&
      backends.every((backend) => {
        const group = groupFor(rule, backend);
        return group && (backends.length === 1 || group.weight === backend.weight);
      });
    // The controller leaves out a redirect that an earlier one covers.
    const covers = (rule: BalancerRule): boolean =>
      backends.length === 0 && !rule.isDefault && rule.groups.length === 0 && rule.paths.includes("/*");
    for (const port of ports) {
      const onPort = rules.filter((rule) => port === undefined || rule.port === port);
      const rule = onPort.find(fits);
      if (!rule && onPort.some(covers)) continue;
      if (!rule) return { ...match, missing: `the load balancer has no rule yet for ${host ?? ""}${path ?? ""}` };
      match.rules.push(rule);
      match.groups.push(
        ...backends.map((backend) => ({ id: groupFor(rule, backend)?.id ?? "", service: backend.service })),
      );
    }
  }
  const own = (rule: BalancerRule): boolean =>
    rule.groups.some(({ resource }) => resource?.startsWith(`${namespace}/${name}-${labels?.[APP_LABEL]}`));
  const extra = generated && rules.some((rule) => own(rule) && !match.rules.includes(rule));
  return extra ? { ...match, missing: "the load balancer still has an earlier rule of this route" } : match;
}

/** The Ingresses whose rules stand behind those of an Ingress with a higher `group.order`. */
export function outOfOrder(rules: readonly BalancerRule[], matches: ReadonlyMap<Ingress, RuleMatch>): Set<Ingress> {
  const owners = new Map(
    [...matches].flatMap(([ingress, match]) => match.rules.map((rule) => [rule, ingress] as const)),
  );
  const highest = new Map<number, number>();
  const late = new Set<Ingress>();
  for (const rule of rules) {
    const ingress = owners.get(rule);
    // A redirect carries no sign of whose it is.
    if (!ingress || rule.groups.length === 0) continue;
    const order = Number(ingress.metadata.annotations?.[`${ALB}group.order`] ?? 0);
    if (order < (highest.get(rule.port) ?? order)) late.add(ingress);
    else highest.set(rule.port, order);
  }
  return late;
}
