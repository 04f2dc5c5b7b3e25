import type { Finding } from "../../diagnostics/finding.ts";
import { platformOf } from "../../kubernetes/labels.ts";
import { objectAddress } from "../../kubernetes/objects.ts";
import { albTable } from "../../routing/alb/build.ts";
import type { AlbOptions } from "../../routing/alb/table.ts";
import { findControllers } from "../../routing/controllers.ts";
import type { NginxController } from "../../routing/entry.ts";
import type { RouteIngress } from "../../routing/ingress.ts";
import { ingressNginxEntry } from "../../routing/nginx/ingress-nginx.ts";
import { nginxClasses, readNginxIngress } from "../../routing/nginx/ingresses.ts";
import { traefikEntry } from "../../routing/nginx/traefik.ts";
import { type RouteObjects, routeObjects } from "../../routing/objects.ts";
import type { ObjectFacts } from "../facts/objects.ts";
import { finding } from "../rules/index.ts";
import { replacedBalancers, sharedGroup } from "./alb-groups.ts";
import { albQuotas } from "./alb-quotas.ts";
import { albShadows } from "./alb-shadows.ts";
import { misspelledAlbAnnotations, unsupportedAnnotations } from "./annotations.ts";
import { missingBackends } from "./backends.ts";
import { nginxShadows, spreadingRegexes } from "./nginx-shadows.ts";
import { overlays } from "./overlays.ts";
import { placeFindings, type RouteFinding } from "./reporter.ts";
import { warnOnPlaceholder } from "./templated.ts";
import { traefikDifferences } from "./traefik-differences.ts";

export function checkRoutes(facts: ObjectFacts): Finding[] {
  const controllers = findControllers(facts.objects.map(({ object }) => object));
  const nginx = facts.nginxController ?? controllers.nginx ?? "ingress-nginx";
  const found = overlays(facts.objects).flatMap((set) => {
    const objects = routeObjects(set, { complete: facts.complete });
    return [
      ...checkAlb(objects, facts, controllers.alb),
      ...[...nginxClasses(objects)].flatMap(([name, members]) => checkNginx(name, members, objects, nginx)),
    ];
  });
  return [
    ...placeFindings(facts.templated ? found.map(warnOnPlaceholder) : found, facts.objects),
    ...retired(facts, controllers.ingressNginx),
  ];
}

function checkAlb(objects: RouteObjects, { before = [], complete }: ObjectFacts, options: AlbOptions): RouteFinding[] {
  const table = albTable(objects, options);
  const { groups, refused } = table;
  const ingresses = groups.flatMap(({ members }) => members.map(({ ingress }) => ingress));
  const live = before.map(({ object }) => object);
  return [
    ...refused,
    ...groups.flatMap((group) => [
      ...group.problems.map((problem) => ({
        ...problem,
        message: `${problem.message} Until that is fixed, no change to group "${group.id}" is applied.`,
      })),
      ...albShadows(group),
      ...albQuotas(group),
      ...sharedGroup(group),
    ]),
    ...ingresses.flatMap((ingress) => missingBackends(ingress, "alb", objects)),
    ...misspelledAlbAnnotations(ingresses),
    ...replacedBalancers(albTable(routeObjects(live, { complete }), options), table),
  ];
}

function checkNginx(
  name: string,
  members: readonly RouteIngress[],
  objects: RouteObjects,
  controller: NginxController,
): RouteFinding[] {
  const [nginx, traefik] = [ingressNginxEntry(name, members, objects), traefikEntry(name, members, objects)];
  const entry = controller === "traefik" ? traefik : nginx;
  const ingresses = members.map((member) => readNginxIngress(member, controller));
  const primaries = ingresses.filter(({ canary }) => !canary);
  const dropped = traefik.problems.filter(
    ({ rule }) => rule === "nginx-annotation-unsupported" || rule === "nginx-traefik-differs",
  );
  const explained = new Set(dropped.map(({ origin }) => origin.key));
  return [
    ...new Set([...entry.problems, ...dropped]),
    ...nginxShadows(entry, primaries).map((found) => ({
      ...found,
      mayBeAlternatives: !objects.complete && !platformOf(found.origin.object),
    })),
    ...spreadingRegexes(primaries),
    ...members.flatMap((ingress) => missingBackends(ingress, "nginx", objects)),
    ...unsupportedAnnotations(members),
    ...traefikDifferences(nginx, traefik, ingresses).filter(
      ({ origin, related = [] }) => ![origin, ...related].some(({ key }) => explained.has(key)),
    ),
  ];
}

function retired({ objects, nginxController }: ObjectFacts, workloads: readonly object[]): Finding[] {
  const message = "ingress-nginx, which was retired in March 2026 and gets no more security fixes.";
  if (nginxController === "ingress-nginx") {
    // A spec's IngressClass is traced to its `ingress` block.
    const at = objects.findLast(({ object }) => object.kind === "IngressClass")?.locate([]);
    return [finding("ingress-nginx-retired", { message: `The spec asks for ${message}`, at })];
  }
  return objects
    .filter(({ object }) => workloads.includes(object))
    .map(({ object, locate }) =>
      finding("ingress-nginx-retired", {
        message: `${objectAddress(object)} runs ${message}`,
        fix: "Move to Traefik's ingress-nginx provider. The nginx-traefik-differs findings name the requests that would move.",
        at: locate(["metadata", "name"]),
        resource: objectAddress(object),
      }),
    );
}
