import type { KubeObject } from "../../kubernetes/objects.ts";
import type { RouteDialect } from "../dialect.ts";
import { type IngressPath, readIngress } from "../ingress.ts";
import { INGRESS, INGRESS_CLASS, ingressClassOf, ingressRoute, isIngress } from "../ingress-route.ts";
import type { RouteObjects } from "../objects.ts";
import { Problems } from "../problem.ts";
import type { Listener, Route, RoutePath } from "../route.ts";
import { readAction } from "./actions.ts";
import { Annotations } from "./annotations.ts";
import { albTable, SCHEMES } from "./build.ts";
import { literalPatterns, ruleConditions } from "./conditions.ts";
import { albEntry } from "./entry.ts";
import { listenPorts } from "./listeners.ts";
import { candidateOf, groupOf, type IngressCandidate, orderOf } from "./membership.ts";
import { targetGroupId } from "./target-groups.ts";

export const albDialect: RouteDialect = {
  kinds: [INGRESS],
  classKinds: [INGRESS_CLASS, { apiVersion: "elbv2.k8s.aws/v1beta1", kind: "IngressClassParams" }],
  exposes: isIngress,
  route: albRoute,
  table(objects, { alb }) {
    const { groups, refused } = albTable(objects, alb);
    return { entries: groups.map(albEntry), refused };
  },
};

function albRoute(object: KubeObject, classes: RouteObjects): Route | undefined {
  const ingress = readIngress(object);
  const className = ingressClassOf(ingress, classes);
  // Only an IngressClass proves that another name means an ALB: a wrong guess would wait for an address in vain.
  const candidate = classes.classes.has(className ?? "") ? ifValid(() => candidateOf(ingress, classes, {})) : undefined;
  if (!candidate && className !== "alb") return undefined;
  const member: IngressCandidate = candidate ?? { ingress, annotations: new Annotations([ingress]), params: {} };
  const ports = ifValid(() => listenPorts(member)) ?? new Map([[80, "HTTP"]]);
  return {
    kind: "alb",
    name: ifValid(() => groupOf(member).id) ?? ingress.key,
    className,
    scheme: SCHEMES.find((scheme) => scheme === member.params.scheme) ?? member.annotations.text("scheme"),
    expectsAddress: true,
    order: ifValid(() => orderOf(member)) ?? 0,
    listeners: [...ports].map(([port, name]): Listener => ({ protocol: name === "HTTPS" ? "https" : "http", port })),
    ...ingressRoute(ingress, (path) => readPath(path, member)),
  };
}

function readPath(path: IngressPath, member: IngressCandidate): Pick<RoutePath, "backends" | "pattern" | "header"> {
  const action = ifValid(() => readAction(path.backend, member));
  const backends = (action?.type === "forward" ? action.targets : []).flatMap((target) => {
    if (!("backend" in target)) return [];
    const { backend, weight } = target;
    return [
      { service: backend.service, port: backend.port, weight, targetGroup: targetGroupId(member.ingress, backend) },
    ];
  });
  const condition = ifValid(() => ruleConditions(path, member.annotations))?.find((one) => one.field === "http-header");
  const [value] = condition && !condition.regex ? condition.values : [];
  return {
    backends,
    pattern: path.pathType === "ImplementationSpecific" ? undefined : literalPatterns(path).at(-1),
    header: condition && value ? [condition.name, value] : undefined,
  };
}

/** Undefined for a field that the controller refuses. The route table reports those. */
function ifValid<T>(read: () => T): T | undefined {
  return new Problems().attempt(read);
}
