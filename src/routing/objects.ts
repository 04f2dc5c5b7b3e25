import { type Fields, fieldsOf, itemsOf, textMapOf, textOf } from "../collections/fields.ts";
import type { KubeObject } from "../kubernetes/objects.ts";
import { type Annotated, portOf, type RouteIngress, readAnnotated, readIngress } from "./ingress.ts";

export interface ServicePort {
  name: string | undefined;
  port: number;
  targetPort: number | string;
  nodePort: number | undefined;
}

export interface RouteService extends Annotated {
  type: string;
  ports: ServicePort[];
}

export interface RouteClass {
  name: string;
  controller: string;
  isDefault: boolean;
  parameters: Fields | undefined;
}

/** The objects that decide where requests go, by name. */
export interface RouteObjects {
  ingresses: RouteIngress[];
  services: ReadonlyMap<string, RouteService>;
  classes: ReadonlyMap<string, RouteClass>;
  /** Each IngressClassParams. */
  classParams: ReadonlyMap<string, Annotated>;
  namespaceLabels: ReadonlyMap<string, ReadonlyMap<string, string>>;
  /** These are all of a cluster's objects: what is not among them does not exist. Otherwise it is assumed to. */
  complete: boolean;
}

/** Other kinds are ignored. Of two objects with one name the later wins, as it does when they are applied. */
export function routeObjects(objects: Iterable<KubeObject>, { complete = false } = {}): RouteObjects {
  const ingresses = new Map<string, RouteIngress>();
  const services = new Map<string, RouteService>();
  const classes = new Map<string, RouteClass>();
  const classParams = new Map<string, Annotated>();
  const namespaceLabels = new Map<string, Map<string, string>>();
  for (const object of objects) {
    const { kind, apiVersion, metadata } = object;
    if (kind === "Ingress" && /^(networking\.k8s\.io|extensions)\//.test(apiVersion)) {
      const ingress = readIngress(object);
      ingresses.set(ingress.key, ingress);
    } else if (kind === "Service" && apiVersion === "v1") {
      const service = readService(object);
      services.set(service.key, service);
    } else if (kind === "IngressClass") classes.set(metadata.name, readClass(object));
    else if (kind === "IngressClassParams") classParams.set(metadata.name, readAnnotated(object));
    else if (kind === "Namespace") namespaceLabels.set(metadata.name, textMapOf(metadata.labels));
  }
  return { ingresses: [...ingresses.values()], services, classes, classParams, namespaceLabels, complete };
}

export function readService(object: KubeObject): RouteService {
  const spec = fieldsOf(object.spec);
  const ports = itemsOf(spec.ports)
    .map(fieldsOf)
    .map(({ name, port, targetPort, nodePort }) => ({
      name: textOf(name),
      port: Number(textOf(port)),
      targetPort: portOf(textOf(targetPort ?? port) ?? "0"),
      nodePort: Number(textOf(nodePort)) || undefined,
    }));
  return { type: textOf(spec.type) ?? "ClusterIP", ports, ...readAnnotated(object) };
}

function readClass(object: KubeObject): RouteClass {
  const { controller, parameters } = fieldsOf(object.spec);
  return {
    name: object.metadata.name,
    controller: textOf(controller) ?? "",
    isDefault: textMapOf(object.metadata.annotations).get("ingressclass.kubernetes.io/is-default-class") === "true",
    parameters: parameters ? fieldsOf(parameters) : undefined,
  };
}

export function servicePort(service: RouteService, port: number | string): ServicePort | undefined {
  return service.ports.find((candidate) => (typeof port === "number" ? candidate.port : candidate.name) === port);
}

export function portList(service: RouteService): string {
  return service.ports.map(({ name, port }) => (name ? `${port} (${name})` : port)).join(", ") || "none";
}

/** The class that an Ingress names, or else the cluster's default one. */
export function classNameOf(ingress: RouteIngress, objects: RouteObjects): string | undefined {
  return ingress.className ?? [...objects.classes.values()].find(({ isDefault }) => isDefault)?.name;
}

/** An Ingress's controller when its class is not among the inputs: by the class's name, or else by its annotations. */
export function presumedController({ annotations }: RouteIngress, className = ""): "alb" | "nginx" | undefined {
  if (/traefik|haproxy|kong|istio|contour|gce|azure|cilium/.test(className)) return undefined;
  const kinds = ["alb", "nginx"] as const;
  return (
    kinds.find((kind) => className.split(/[-.]/).includes(kind)) ??
    kinds.find((kind) => [...annotations.keys()].some((key) => key.startsWith(`${kind}.ingress.kubernetes.io/`)))
  );
}
