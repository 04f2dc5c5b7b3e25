import type { Fields } from "../../collections/fields.ts";
import { type ConversionContext, insert, mapAt, mapsIn, replace } from "./fields.ts";

const CLASS = "kubernetes.io/ingress.class";

export function convertIngress(ingress: Fields, context: ConversionContext): string | undefined {
  const spec = mapAt(ingress, "spec");
  const paths = mapsIn(spec.rules).flatMap((rule) => mapsIn(mapAt(rule, "http").paths));
  if (spec.backend && !spec.defaultBackend) replace(spec, ["backend"], "defaultBackend", spec.backend);
  for (const path of paths) {
    // The old API's own default. Prefix would change what matches: an ALB takes these paths as globs, nginx as text.
    if (!path.pathType) insert(path, "path", "pathType", "ImplementationSpecific");
  }
  for (const backend of [mapAt(spec, "defaultBackend"), ...paths.map((path) => mapAt(path, "backend"))]) {
    const { serviceName: name, servicePort: port } = backend;
    if (name === undefined && port === undefined) continue;
    if (!name || !port) return "one of its backends lacks serviceName or servicePort";
    const service = { name, port: typeof port === "number" ? { number: port } : { name: port } };
    replace(backend, ["serviceName", "servicePort"], "service", service);
  }
  moveClass(ingress, spec, context);
  return undefined;
}

function moveClass(ingress: Fields, spec: Fields, { note, minimal }: ConversionContext): void {
  const metadata = mapAt(ingress, "metadata");
  const annotations = mapAt(metadata, "annotations");
  const name = annotations[CLASS];
  if (typeof name !== "string") return;
  // GKE's controller reads only the annotation, and a name such as azure/application-gateway cannot be a class's.
  if (minimal || /^gce(-|$)/.test(name) || !/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(name)) {
    const why = minimal ? "it is shared through an anchor" : `its controller does not read class ${name} elsewhere`;
    note(`keeps its ${CLASS} annotation, which still works, because ${why}.`);
    return;
  }
  delete annotations[CLASS];
  if (Object.keys(annotations).length === 0) delete metadata.annotations;
  insert(spec, undefined, "ingressClassName", name);
  const params = name === "alb" ? ", and that class's IngressClassParams now apply to it" : "";
  note(`now names its class in ingressClassName, so the cluster needs an IngressClass ${name}${params}.`);
}
