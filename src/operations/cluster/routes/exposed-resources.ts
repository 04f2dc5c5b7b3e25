import { groupBy } from "../../../collections/maps.ts";
import type { Environment } from "../../../drivers/environment.ts";
import { INGRESSES } from "../../../drivers/kubernetes/kinds.ts";
import { SCHEME_ANNOTATION } from "../../../kubernetes/labels.ts";
import type { Ingress, ObjectHead, Service } from "../../../kubernetes/objects.ts";
import type { Endpoint } from "../../report/reports.ts";

export const ALB = "alb.ingress.kubernetes.io/";
export const NGINX = "nginx.ingress.kubernetes.io/";
const SERVICE = "service.beta.kubernetes.io/";

/** An object through which traffic enters the cluster, and for which a controller makes a load balancer. */
export type ExposedResource = Ingress | Service;

export function isIngress(object: ObjectHead): object is Ingress {
  return object.kind === "Ingress" && object.apiVersion.startsWith("networking.k8s.io/");
}

export function isService(object: ObjectHead): object is Service {
  return object.kind === "Service" && object.apiVersion === "v1";
}

export function isExposed(object: ObjectHead): object is ExposedResource {
  return isIngress(object) || (isService(object) && object.spec?.type === "LoadBalancer");
}

/** Traefik gives a canary's Ingress no address, and nothing is known of other classes' controllers. */
export function getsAddress(object: ObjectHead): object is ExposedResource {
  if (!isIngress(object)) return isExposed(object);
  return isAlb(object) || (ingressClassOf(object) === "nginx" && !isNginxCanary(object));
}

export function isNginxCanary({ metadata }: ObjectHead): boolean {
  return metadata.annotations?.[`${NGINX}canary`] === "true";
}

export function ingressClassOf({ metadata, spec }: Ingress): string | undefined {
  return metadata.annotations?.["kubernetes.io/ingress.class"] ?? spec?.ingressClassName;
}

export function isAlb(object: ObjectHead): boolean {
  return isIngress(object) && ingressClassOf(object) === "alb";
}

/** An Ingress without a group is a group of its own. */
export function albGroupOf({ metadata }: ObjectHead): string {
  return metadata.annotations?.[`${ALB}group.name`] ?? `${metadata.namespace}/${metadata.name}`;
}

/** Who can reach it, where its annotations say. */
export function schemeOf(object: ObjectHead): string | undefined {
  const annotations = object.metadata.annotations ?? {};
  if (isIngress(object)) return annotations[isAlb(object) ? `${ALB}scheme` : SCHEME_ANNOTATION];
  const internal = ["azure", "aws"].some(
    (cloud) => annotations[`${SERVICE}${cloud}-load-balancer-internal`] === "true",
  );
  return annotations[`${SERVICE}aws-load-balancer-scheme`] ?? (internal ? "internal" : undefined);
}

export function addressOf({ status }: ExposedResource): string | undefined {
  const [first] = status?.loadBalancer?.ingress ?? [];
  return first?.hostname || first?.ip || undefined;
}

export function hostsOf({ spec }: Ingress): string[] {
  return (spec?.rules ?? []).flatMap(({ host }) => host ?? []);
}

export interface ListenPort {
  protocol: "http" | "https";
  port: number;
}

export function listenPortsOf(ingress: Ingress): ListenPort[] {
  const plain: ListenPort = { protocol: "http", port: 80 };
  const secure: ListenPort = { protocol: "https", port: 443 };
  if (!isAlb(ingress)) return [plain, secure];
  const annotations = ingress.metadata.annotations ?? {};
  const stated = jsonAnnotation<Record<string, number>[]>(ingress, `${ALB}listen-ports`);
  if (!Array.isArray(stated)) return [annotations[`${ALB}certificate-arn`] ? secure : plain];
  return stated
    .flatMap((entry) => Object.entries(entry ?? {}))
    .map(([protocol, port]) => ({ protocol: protocol === "HTTPS" ? "https" : "http", port }));
}

/** Undefined for text that does not parse, which `check` reports and the controller refuses. */
export function jsonAnnotation<T>({ metadata }: ObjectHead, key: string): T | undefined {
  const text = metadata.annotations?.[key];
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The endpoint's name: an ALB's group, an ingress class, or a Service's own name. */
export function endpointOf(exposed: ExposedResource): Pick<Endpoint, "name" | "kind"> {
  if (!isIngress(exposed)) return { kind: "nlb", name: exposed.metadata.name };
  return isAlb(exposed)
    ? { kind: "alb", name: albGroupOf(exposed) }
    : { kind: "nginx", name: ingressClassOf(exposed) ?? "nginx" };
}

/** One endpoint for each load balancer that has an address. `controller` is the Service of our nginx-style controller. */
export async function endpointsOf(
  environment: Environment,
  ours: readonly ExposedResource[],
  controller: Service | undefined,
): Promise<Endpoint[]> {
  // It is an endpoint before the first route, and knows its address before the Ingresses do.
  const front: Ingress[] = controller
    ? [{ ...INGRESSES, metadata: controller.metadata, spec: { ingressClassName: "nginx" } }]
    : [];
  const exposedResources = [...front, ...ours].map(
    (exposed): ExposedResource =>
      controller && isIngress(exposed) && ingressClassOf(exposed) === "nginx"
        ? { ...exposed, status: controller.status }
        : exposed,
  );
  const endpoints: Endpoint[] = [];
  for (const members of groupBy(
    exposedResources,
    (exposed) => `${endpointOf(exposed).kind} ${addressOf(exposed)}`,
  ).values()) {
    const [first] = members;
    const address = first && addressOf(first);
    if (!address) continue;
    if (isService(first)) {
      const url = await environment.loadBalancerUrl(address, "tcp", first.spec?.ports?.[0]?.port ?? 0);
      endpoints.push({ ...endpointOf(first), address, url, hosts: [] });
      continue;
    }
    const ingresses = members.filter(isIngress);
    const ports = ingresses.flatMap(listenPortsOf).sort((a, b) => a.port - b.port);
    const [plain, secure] = await Promise.all(
      (["http", "https"] as const).map((protocol) => {
        const port = ports.find((candidate) => candidate.protocol === protocol)?.port;
        return port === undefined ? undefined : environment.loadBalancerUrl(address, protocol, port);
      }),
    );
    const hosts = [...new Set(ingresses.flatMap(hostsOf))].sort();
    endpoints.push({
      ...endpointOf(first),
      address,
      url: plain ?? secure ?? "",
      ...(secure && { httpsUrl: secure }),
      hosts,
    });
  }
  return endpoints.sort((a, b) => `${a.kind} ${a.name}`.localeCompare(`${b.kind} ${b.name}`));
}

/** The plan's note on an entrance that anyone on the internet can reach. */
export function publicNote(object: ObjectHead): string | undefined {
  if (!isExposed(object)) return undefined;
  if (!isIngress(object)) {
    const ports = (object.spec?.ports ?? []).map(({ port }) => port).join(", ");
    return schemeOf(object) === "internal" ? undefined : `public: port ${ports} is open to the internet`;
  }
  if (schemeOf(object) !== "internet-facing") return undefined;
  const routes = (object.spec?.rules ?? []).flatMap(({ host = "", http }) =>
    (http?.paths ?? []).map(({ path = "" }) => host + path),
  );
  return `public: ${[...new Set(routes)].join(", ")} is open to the internet`;
}
