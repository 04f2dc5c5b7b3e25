import { readAction, USE_ANNOTATION } from "../../routing/alb/actions.ts";
import { ALB_PREFIX, Annotations } from "../../routing/alb/annotations.ts";
import type { IngressBackend, RouteIngress, ServiceBackend } from "../../routing/ingress.ts";
import { isMissing } from "../../routing/nginx/serving.ts";
import { portList, type RouteObjects } from "../../routing/objects.ts";
import { type Origin, Problems } from "../../routing/problem.ts";
import type { RouteFinding } from "./reporter.ts";

/** The backends of an Ingress that do not exist. Errors that block a whole ALB group are among that group's problems. */
export function missingBackends(
  ingress: RouteIngress,
  dialect: "alb" | "nginx",
  objects: RouteObjects,
): RouteFinding[] {
  const backends = ingress.rules.flatMap(({ paths = [] }) => paths.map(({ backend }) => backend));
  if (ingress.defaultBackend) backends.push(ingress.defaultBackend);
  const found = backends.flatMap((backend) => {
    if (dialect === "alb") return missingOnAlb(backend, ingress, objects);
    const { target, origin } = backend;
    return target ? [...missingService(target, origin, objects), ...missingPort(target, origin, objects)] : [];
  });
  // One finding for a Service is enough, however many paths name it.
  return [...new Map(found.toReversed().map((one) => [one.message, one])).values()].reverse();
}

function missingOnAlb(backend: IngressBackend, ingress: RouteIngress, objects: RouteObjects): RouteFinding[] {
  const { target, origin } = backend;
  const annotation = `${ALB_PREFIX}actions.${target?.service}`;
  if (target?.port === USE_ANNOTATION && !ingress.annotations.has(annotation)) {
    const message = `Ingress ${ingress.key} uses the action "${target.service}", but has no annotation for it, so those requests get 503.`;
    return [{ rule: "route-backend-missing", message, fix: `Add the annotation ${annotation}.`, origin }];
  }
  const action = new Problems().attempt(() =>
    readAction(backend, { ingress, annotations: new Annotations([ingress]), params: {} }),
  );
  if (action?.type !== "forward" || (objects.complete && action.targets.length > 1)) return [];
  return action.targets.flatMap((one) => ("backend" in one ? missingService(one.backend, one.origin, objects) : []));
}

function missingService({ namespace, service }: ServiceBackend, origin: Origin, objects: RouteObjects): RouteFinding[] {
  if (objects.services.has(`${namespace}/${service}`)) return [];
  const start = `Ingress ${origin.key} sends requests to Service ${namespace}/${service}, which`;
  const details = objects.complete
    ? ({
        message: `${start} does not exist, so they get 503.`,
        fix: "Create the Service, or correct its name.",
      } as const)
    : ({
        message: `${start} is not among the inputs.`,
        fix: "Check its manifest together with this one, or use --live.",
        severity: "warning",
      } as const);
  return [{ rule: "route-backend-missing", origin, ...details }];
}

function missingPort(backend: ServiceBackend, origin: Origin, objects: RouteObjects): RouteFinding[] {
  const service = objects.services.get(`${backend.namespace}/${backend.service}`);
  if (!service || !isMissing(backend, objects)) return [];
  // ingress-nginx also accepts a port's targetPort; Traefik does not.
  const lenient = service.ports.some(({ targetPort }) => targetPort === backend.port);
  const outcome = lenient ? "is only its targetPort; Traefik answers 503 to that" : "it does not have, so they get 503";
  return [
    {
      rule: "route-backend-missing",
      severity: lenient ? "warning" : "error",
      message: `Ingress ${origin.key} sends requests to port ${backend.port} of Service ${service.key}, which ${outcome}.`,
      fix: `Use one of the Service's ports: ${portList(service)}.`,
      origin,
    },
  ];
}
