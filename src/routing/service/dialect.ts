import type { KubeObject, ObjectHead, Service } from "../../kubernetes/objects.ts";
import type { RouteDialect } from "../dialect.ts";
import { readService } from "../objects.ts";
import { addressOf, type Route } from "../route.ts";

const PREFIX = "service.beta.kubernetes.io/";

/** Services of type LoadBalancer. */
export const serviceDialect: RouteDialect = {
  kinds: [{ apiVersion: "v1", kind: "Service" }],
  classKinds: [],
  exposes: (object) => isService(object) && object.spec?.type === "LoadBalancer",
  route: serviceRoute,
};

export function isService(object: ObjectHead): object is Service {
  return object.kind === "Service" && object.apiVersion === "v1";
}

/** Undefined where the annotations leave the scheme to the cloud. */
export function serviceScheme(annotations: ReadonlyMap<string, string>): string | undefined {
  const internal = ["azure", "aws"].some(
    (cloud) => annotations.get(`${PREFIX}${cloud}-load-balancer-internal`) === "true",
  );
  return annotations.get(`${PREFIX}aws-load-balancer-scheme`) ?? (internal ? "internal" : undefined);
}

export function serviceRoute(object: KubeObject): Route {
  const { name, annotations, ports } = readService(object);
  return {
    object,
    kind: "nlb",
    name,
    scheme: serviceScheme(annotations),
    address: addressOf(object),
    expectsAddress: true,
    hosts: [],
    listeners: ports.map(({ port }) => ({ protocol: "tcp", port })),
    paths: () => [{ host: "", path: "", backends: ports.map(({ port }) => ({ service: name, port, weight: 1 })) }],
  };
}
