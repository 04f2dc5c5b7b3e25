import { fieldsOf, itemsOf, textOf } from "../collections/fields.ts";
import { mapParallel } from "../collections/parallel.ts";
import type { Environment } from "../drivers/environment.ts";
import type { KubeClient } from "../drivers/kubernetes/client.ts";
import { INGRESSES, SERVICES } from "../drivers/kubernetes/kinds.ts";
import { SECOND, sleep } from "../drivers/wait.ts";
import { platformOf } from "../kubernetes/labels.ts";
import type { Ingress, KubeObject } from "../kubernetes/objects.ts";
import {
  ALB,
  type ExposedResource,
  endpointOf,
  endpointsOf,
  isExposed,
  isIngress,
  isNginxCanary,
  jsonAnnotation,
  NGINX,
} from "../operations/cluster/routes/exposed-resources.ts";
import { ask, type Destination, isFailure } from "./traffic.ts";

/** A proxy in the cluster may learn of a route a moment after the APIs call it ready. */
const ATTEMPTS = 10;

export interface Route extends Destination {
  name: string;
  /** The workload that answered first. */
  workload?: string | undefined;
  skipped?: string;
}

interface Rule {
  host: string;
  path: string;
  /** What leads a request to a canary. */
  header?: [name: string, value: string] | undefined;
}

/** Every route of the cluster, with a request that it answers. `next` is what the new spec will put there. */
export async function findRoutes(
  environment: Environment,
  client: KubeClient,
  next: readonly KubeObject[],
  signal: AbortSignal,
): Promise<Route[]> {
  const [ingresses, services] = await Promise.all([client.list(INGRESSES), client.list(SERVICES)]);
  const exposedResources: ExposedResource[] = [
    ...ingresses,
    ...services.filter((service) => isExposed(service) && platformOf(service)),
  ];
  const staying = new Set(next.flatMap((object) => (isExposed(object) ? keysOf(object) : [])));
  const candidates = new Map<string, { route: Route; secureUrl?: string | undefined }>();
  const balancers = await endpointsOf(environment, exposedResources, undefined);
  for (const exposed of exposedResources) {
    const endpoint = isNginxCanary(exposed)
      ? balancers.find(({ kind, name }) => kind === "nginx" && name === endpointOf(exposed).name)
      : (await endpointsOf(environment, [exposed], undefined))[0];
    // The redirect to HTTPS may be one Ingress, and the HTTPS listener another's.
    const secure = balancers.find(({ address, httpsUrl }) => httpsUrl && address === endpoint?.address)?.httpsUrl;
    const keys = keysOf(exposed);
    for (const [index, { host, path, header }] of rulesOf(exposed).entries()) {
      const balancer = endpoint ? `${endpoint.kind}/${endpoint.name}` : exposed.metadata.name;
      const name = `${balancer} ${host}${path}${header ? ` (${header.join(": ")})` : ""}`.trim();
      const leaves = platformOf(exposed) !== undefined && !staying.has(keys[index] ?? "");
      const skipped = leaves ? "the new spec removes it" : endpoint ? undefined : "it has no address";
      const at = (base: string): string => `${base.replace(/^tcp:/, "http:")}${samplePath(path)}`;
      const asked = { host: host.replace(/^\*/, "any") || undefined, headers: header && Object.fromEntries([header]) };
      const route = { name, url: at(endpoint?.url ?? ""), ...asked, skipped };
      if (!candidates.has(name) || !skipped) candidates.set(name, { route, secureUrl: secure && at(secure) });
    }
  }
  const routes = await mapParallel([...candidates.values()], ({ route, secureUrl }) => tried(route, secureUrl, signal));
  return routes.sort((a, b) => a.name.localeCompare(b.name));
}

async function tried(route: Route, secureUrl: string | undefined, signal: AbortSignal): Promise<Route> {
  if (route.skipped) return route;
  let destination = route;
  for (let attempt = 1; ; attempt++) {
    const answer = await ask(destination);
    // A redirect to HTTPS is answered without any pod, and so would prove nothing.
    if (secureUrl && destination.url !== secureUrl && /^30/.test(String(answer.outcome))) {
      destination = { ...route, url: secureUrl };
    } else if (!isFailure(answer)) return { ...destination, workload: answer.workload };
    else if (attempt >= ATTEMPTS) return { ...route, skipped: `it answered ${answer.outcome} before the change` };
    else await sleep(SECOND, signal);
  }
}

function rulesOf(exposed: ExposedResource): Rule[] {
  return isIngress(exposed) ? ingressRules(exposed) : [{ host: "", path: "" }];
}

function ingressRules(ingress: Ingress): Rule[] {
  const { spec } = ingress;
  const rules = (spec?.rules ?? []).flatMap(({ host = "", http }) =>
    (http?.paths ?? []).map(({ path = "/", backend }) => ({
      host,
      path,
      header: headerOf(ingress, backend.service?.name),
    })),
  );
  return rules.length === 0 && spec?.defaultBackend ? [{ host: "", path: "/" }] : rules;
}

function headerOf(ingress: Ingress, service: string | undefined): Rule["header"] {
  const annotations = ingress.metadata.annotations ?? {};
  if (isNginxCanary(ingress)) {
    const name = annotations[`${NGINX}canary-by-header`];
    return name ? [name, annotations[`${NGINX}canary-by-header-value`] ?? "always"] : undefined;
  }
  const conditions = itemsOf(jsonAnnotation(ingress, `${ALB}conditions.${service}`));
  const { httpHeaderName, values } = fieldsOf(conditions.map((one) => fieldsOf(one).httpHeaderConfig).find(Boolean));
  const [name, value] = [textOf(httpHeaderName), textOf(itemsOf(values)[0])];
  return name && value ? [name, value] : undefined;
}

function keysOf(exposed: ExposedResource): string[] {
  const { namespace, name } = exposed.metadata;
  return isIngress(exposed)
    ? ingressRules(exposed).map(({ host, path, header }) => `${host} ${path} ${header}`)
    : [`${namespace}/${name}`];
}

/** A path that the pattern matches: its wildcards filled in, or the literal start of a regular expression. */
export function samplePath(pattern: string): string {
  const literal = pattern.replace(/^\^/, "").replace(/([([\\|]|\.[*+]|\$$).*/, "");
  return encodeURI(literal.replace(/[*?]/g, "x")) || "/";
}
