import type { Finding } from "../../diagnostics/finding.ts";
import { platformOf } from "../../kubernetes/labels.ts";
import { objectAddress } from "../../kubernetes/objects.ts";
import { isAlbEntry } from "../../routing/alb/entry.ts";
import type { AlbTable } from "../../routing/alb/table.ts";
import { findControllers } from "../../routing/controllers.ts";
import { isNginxEntry, type NginxEntry } from "../../routing/nginx/dialect.ts";
import { readNginxIngress } from "../../routing/nginx/ingresses.ts";
import { type RouteObjects, routeObjects } from "../../routing/objects.ts";
import { type RouteTable, routeTable } from "../../routing/table.ts";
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
  const { before = [], complete } = facts;
  const live = routeObjects(
    before.map(({ object }) => object),
    { complete },
  );
  const liveAlbs = albsOf(routeTable(live, nginx, controllers.alb));
  const found = overlays(facts.objects).flatMap((set) => {
    const objects = routeObjects(set, { complete });
    const table = routeTable(objects, nginx, controllers.alb);
    return [
      ...table.refused,
      ...checkAlbs(albsOf(table), liveAlbs, objects),
      // A dialect without checks of its own has its controller's problems reported.
      ...table.entries
        .filter((entry) => !isAlbEntry(entry))
        .flatMap((entry) => (isNginxEntry(entry) ? checkNginx(entry, objects) : entry.problems)),
    ];
  });
  return [
    ...placeFindings(facts.templated ? found.map(warnOnPlaceholder) : found, facts.objects),
    ...retired(facts, controllers.ingressNginx),
  ];
}

function albsOf({ entries, refused }: RouteTable): AlbTable {
  return { groups: entries.filter(isAlbEntry).map(({ group }) => group), refused };
}

function checkAlbs(table: AlbTable, live: AlbTable, objects: RouteObjects): RouteFinding[] {
  const { groups } = table;
  const ingresses = groups.flatMap(({ members }) => members.map(({ ingress }) => ingress));
  return [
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
    ...replacedBalancers(live, table),
  ];
}

function checkNginx(entry: NginxEntry, objects: RouteObjects): RouteFinding[] {
  const { members, controller } = entry;
  const [nginx, traefik] = [entry.servedBy("ingress-nginx"), entry.servedBy("traefik")];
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
