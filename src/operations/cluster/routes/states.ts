import { groupBy } from "../../../collections/maps.ts";
import { mapParallel } from "../../../collections/parallel.ts";
import { andMore } from "../../../diagnostics/words.ts";
import { ENDPOINT_SLICES, INGRESSES, SERVICES } from "../../../drivers/kubernetes/kinds.ts";
import { platformSelector } from "../../../kubernetes/labels.ts";
import { type EndpointSlice, type Ingress, objectAddress } from "../../../kubernetes/objects.ts";
import type { ClusterAccess } from "../../targets/target.ts";
import { matchRules, outOfOrder } from "./alb-rules.ts";
import {
  addressOf,
  type ExposedResource,
  isAlb,
  isExposed,
  isIngress,
  isService,
  schemeOf,
} from "./exposed-resources.ts";
import type { Balancer, BalancerTarget, LoadBalancers } from "./load-balancers.ts";

/** AWS throttles its Describe calls at about ten a second. */
const CLOUD_WIDTH = 4;

export interface RouteState {
  exposed: ExposedResource;
  /** What keeps it from serving; undefined when it is ready. */
  pending: string | undefined;
}

/** Our Ingresses and LoadBalancer Services, as they are now. */
export async function listExposed({ client }: ClusterAccess, platform: string): Promise<ExposedResource[]> {
  const labelSelector = platformSelector(platform);
  const lists = await Promise.all([
    client.list(INGRESSES, { labelSelector }),
    client.list(SERVICES, { labelSelector }),
  ]);
  return lists.flat().filter((object) => isExposed(object) && !object.metadata.deletionTimestamp);
}

/**
 * Whether each entrance has its address, its rules and healthy targets. All is read from APIs, since an internal load
 * balancer cannot be probed. Target groups in `settled` are not asked about again, and healthy ones are added to it.
 */
export async function routeStates(
  cluster: ClusterAccess,
  exposedResources: readonly ExposedResource[],
  settled: Set<string> = new Set(),
): Promise<RouteState[]> {
  const { balancers } = cluster;
  const states = await mapParallel(
    [...groupBy(exposedResources, (exposed) => addressOf(exposed) ?? "")],
    async ([address, members]): Promise<RouteState[]> => {
      const all = (pending: string | undefined): RouteState[] => members.map((exposed) => ({ exposed, pending }));
      if (!address) return all("it has no address yet");
      if (!balancers) return all(undefined);
      const balancer = await balancers.describe(address);
      if (!balancer) return all(`the load balancer ${address} is not there`);
      if (balancer.state !== "active") return all(`its load balancer is ${balancer.state}`);
      if (members.some((member) => (schemeOf(member) ?? balancer.scheme) !== balancer.scheme))
        return all(`its load balancer is still ${balancer.scheme}`);
      return loadBalancerStatus(cluster, balancers, balancer, members, settled);
    },
    CLOUD_WIDTH,
  );
  return states.flat();
}

export function describePending(states: readonly RouteState[]): string | undefined {
  const waiting = states.filter(({ pending }) => pending !== undefined);
  const [first] = waiting;
  return first && `${objectAddress(first.exposed)}: ${first.pending}${andMore(waiting)}`;
}

async function loadBalancerStatus(
  { client }: ClusterAccess,
  balancers: LoadBalancers,
  { rules }: Balancer,
  members: readonly ExposedResource[],
  settled: Set<string>,
): Promise<RouteState[]> {
  // Behind an nginx-style controller, the targets are the controller's pods, in its own namespace.
  const resourceOf = (resource: string | undefined): string => resource?.replace(/:[^:]*$/, "") ?? "";
  const passedOn = rules.flatMap(({ groups }) =>
    groups.map(({ id, resource }) => ({ id, service: resourceOf(resource) })),
  );
  const namespaces = members.flatMap((member) =>
    isAlb(member) ? [member.metadata.namespace] : passedOn.map(({ service }) => service.split("/")[0]),
  );
  const lists = await mapParallel([...new Set(namespaces)], (namespace) => client.list(ENDPOINT_SLICES, { namespace }));
  const slices = groupBy(
    lists.flat(),
    ({ metadata }) => `${metadata.namespace}/${metadata.labels?.["kubernetes.io/service-name"]}`,
  );

  const albs = members.filter(isIngress).filter(isAlb);
  const matches = new Map(
    albs.map((ingress) => [
      ingress,
      matchRules(ingress, rules, (name) => slices.has(`${ingress.metadata.namespace}/${name}`)),
    ]),
  );
  const late = outOfOrder(rules, matches);
  const verdicts = new Map<string, Promise<string | undefined>>();
  const targetGroupProblem = async (
    groups: readonly { id: string; service: string }[],
  ): Promise<string | undefined> => {
    for (const { id, service } of groups) {
      if (settled.has(id)) continue;
      const verdict =
        verdicts.get(id) ??
        balancers.targets(id).then((targets) => targetHealthProblem(service, targets, slices.get(service) ?? []));
      verdicts.set(id, verdict);
      if (await verdict) return verdict;
      settled.add(id);
    }
    return undefined;
  };
  const albStatus = (ingress: Ingress): Promise<string | undefined> | string => {
    const { missing, groups = [] } = matches.get(ingress) ?? {};
    if (missing) return missing;
    if (late.has(ingress)) return "its rule is not in its place in the order yet";
    return targetGroupProblem(
      groups.map(({ id, service }) => ({ id, service: `${ingress.metadata.namespace}/${service}` })),
    );
  };
  return mapParallel(
    members,
    async (exposed): Promise<RouteState> => {
      if (isIngress(exposed) && isAlb(exposed)) return { exposed, pending: await albStatus(exposed) };
      const ports = isService(exposed) ? (exposed.spec?.ports ?? []).map(({ port }) => port) : [80];
      const absent = ports.find((port) => !rules.some((rule) => rule.port === port));
      return {
        exposed,
        pending: absent
          ? `its load balancer does not listen on port ${absent} yet`
          : await targetGroupProblem(passedOn),
      };
    },
    CLOUD_WIDTH,
  );
}

/** Ready when every ready pod is a healthy target, and no pod that is on its way out still is. */
export function targetHealthProblem(
  service: string,
  targets: readonly BalancerTarget[],
  slices: readonly EndpointSlice[],
): string | undefined {
  const endpoints = slices
    .flatMap((slice) => slice.endpoints ?? [])
    .filter(({ conditions }) => !conditions?.terminating);
  const remaining = new Set(endpoints.flatMap(({ addresses }) => addresses));
  const ready = endpoints.filter(({ conditions }) => conditions?.ready !== false).flatMap(({ addresses }) => addresses);
  const healthy = new Set(targets.filter(({ state }) => state === "healthy").map(({ id }) => id));
  const reason = targets.find(({ state }) => state !== "healthy" && state !== "draining")?.reason;
  const because = reason ? ` (${reason})` : "";
  if (remaining.size > 0 && ready.length === 0) return `no pod of ${service} is ready${because}`;
  // Where the targets are nodes, any one of them passes traffic on to the pods.
  if (targets.some(({ id }) => id.startsWith("i-")))
    return healthy.size > 0 || ready.length === 0 ? undefined : `no target of ${service} is healthy${because}`;
  const serving = ready.filter((address) => healthy.has(address)).length;
  if (serving < ready.length) return `${serving} of ${ready.length} pods of ${service} are healthy targets${because}`;
  return [...healthy].some((id) => !remaining.has(id)) ? `old pods of ${service} still get traffic` : undefined;
}
