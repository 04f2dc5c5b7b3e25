import { ensure } from "../../collections/maps.ts";
import type { Ingress } from "../../kubernetes/objects.ts";
import { wildcardOf } from "../../routing/nginx/ingresses.ts";
import { traefikRouters } from "../../routing/nginx/routers.ts";
import { routeObjects } from "../../routing/objects.ts";
import type { PlacedRoute } from "../../spec/routes.ts";
import { nameHash } from "./metadata.ts";
import { routeName } from "./route.ts";
import { routeOrder } from "./route-order.ts";

const ALIAS_ANNOTATION = "nginx.ingress.kubernetes.io/server-alias";
const LONGEST_FILLER = 54;

interface Ranked {
  route: PlacedRoute;
  /** The rank of its highest router, which is a canary's if it has one. */
  highest: number;
}

/**
 * Traefik prefers the route whose rule has the longer text, and its nginx provider takes no priority. So a short exact
 * path would lose to `/`, and a named host to a long path of any host. A route that would lose to a less specific one
 * gets aliases under `.invalid`, which no request names, until its rule is the longer.
 */
export function withTraefikRanks(routes: readonly PlacedRoute[], ingresses: readonly Ingress[]): Ingress[] {
  const contested = contestedHosts(routes);
  const objects = routeObjects(ingresses.filter(({ spec }) => contested.has(spec?.rules?.[0]?.host ?? "")));
  const ranks = new Map<string, number[]>();
  for (const { ingress, priority } of traefikRouters(objects.ingresses, objects).routers)
    ensure(ranks, ingress.key, () => []).push(priority);

  const byHost = new Map<string, Ranked[]>();
  const aliases = new Map<string, string[]>();
  for (const route of routes
    .filter(({ host = "" }) => contested.has(host))
    .sort((a, b) => routeOrder(b) - routeOrder(a))) {
    const { host = "" } = route;
    const key = `${route.namespace}/${routeName(route)}`;
    const own = ranks.get(key) ?? [0];
    const rivals = [...new Set([host, wildcardOf(host), ""])]
      .flatMap((name) => byHost.get(name) ?? [])
      .filter((other) => outranks(route, other.route));
    const lacking = Math.max(0, ...rivals.map(({ highest }) => highest + 1 - Math.min(...own)));
    // A route without a host has nothing to add an alias to; `check` reports what hides it.
    const { names, gained } = fillers(key, host ? lacking : 0);
    if (names.length > 0) aliases.set(key, names);
    ensure(byHost, host, () => []).push({ route, highest: Math.max(...own) + gained });
  }
  return ingresses.map((ingress) => {
    const { metadata } = ingress;
    const names = aliases.get(`${metadata.namespace}/${metadata.name}`);
    return names
      ? {
          ...ingress,
          metadata: { ...metadata, annotations: { ...metadata.annotations, [ALIAS_ANNOTATION]: names.join(",") } },
        }
      : ingress;
  });
}

/** The hosts whose requests more than one route could take. */
function contestedHosts(routes: readonly PlacedRoute[]): Set<string> {
  const hosts = new Set<string>();
  const contested = new Set<string>();
  for (const { host = "" } of routes) (hosts.has(host) ? contested : hosts).add(host);
  for (const host of hosts) {
    for (const wider of [wildcardOf(host), ""]) if (wider !== host && hosts.has(wider)) contested.add(host).add(wider);
  }
  return contested;
}

/** Whether some request fits both paths, and must go to the first. */
function outranks(route: PlacedRoute, other: PlacedRoute): boolean {
  const takes = ({ path, match }: PlacedRoute, asked: string): boolean =>
    asked === path || (match === "prefix" && (path === "/" || asked.startsWith(`${path}/`)));
  return (takes(route, other.path) || takes(other, route.path)) && routeOrder(route) < routeOrder(other);
}

/** Each alias belongs to one Ingress only, hence the hash. */
function fillers(key: string, lacking: number): { names: string[]; gained: number } {
  const names: string[] = [];
  let gained = 0;
  while (gained < lacking) {
    const name = (length: number): string => `rank${"-".repeat(length)}${names.length}.${nameHash(key)}.invalid`;
    const adds = (alias: string): number => ` || Host("${alias}")`.length + (names.length === 0 ? "()".length : 0);
    const alias = name(Math.min(Math.max(lacking - gained - adds(name(0)), 0), LONGEST_FILLER));
    gained += adds(alias);
    names.push(alias);
  }
  return { names, gained };
}
