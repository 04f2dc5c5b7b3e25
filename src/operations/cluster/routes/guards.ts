import { tracedToSpec } from "../../../checks/platform.ts";
import { checkGroupChange, lostAddress } from "../../../checks/routes/alb-groups.ts";
import { finding } from "../../../checks/rules/index.ts";
import { isMapping } from "../../../collections/fields.ts";
import { groupBy } from "../../../collections/maps.ts";
import type { Finding, SourceRange } from "../../../diagnostics/finding.ts";
import { unsourced } from "../../../diagnostics/sourced.ts";
import { releaseObjects } from "../../../drivers/helm/releases.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { INGRESS_CLASSES, INGRESSES, SERVICES } from "../../../drivers/kubernetes/kinds.ts";
import { APP_LABEL, PLATFORM_LABEL } from "../../../kubernetes/labels.ts";
import { objectAddress } from "../../../kubernetes/objects.ts";
import type { Context } from "../../run/context.ts";
import type { ClusterDiff } from "../diff.ts";
import { objectKey } from "../inventory.ts";
import { sourceLocationOf } from "../objects/source-location.ts";
import type { Removals } from "../removals/find.ts";
import {
  addressOf,
  type ExposedResource,
  ingressClassOf,
  isAlb,
  isExposed,
  isIngress,
  isService,
  schemeOf,
} from "./exposed-resources.ts";
import { isNginxController } from "./nginx-controller.ts";
import { droppedTraefikResources } from "./traefik-resources.ts";

/** What only the live cluster tells about a plan's routes. */
export async function routeFindings(
  context: Context,
  client: KubeClient,
  diff: ClusterDiff,
  removals: Removals,
): Promise<Finding[]> {
  const desired = diff.states.flatMap((state) => (isExposed(state.desired) ? [state.desired] : []));
  const live = [...diff.states.flatMap((state) => state.live ?? []), ...removals.objects].flatMap((object) =>
    isExposed(object) ? [object] : [],
  );
  const labelSelector = `${PLATFORM_LABEL}!=${context.loaded.spec.name}`;
  const named = new Set(desired.map(objectKey));
  const others = [...desired, ...live].some(isAlb) ? await client.list(INGRESSES, { labelSelector }) : [];
  const strangers = others.filter(
    (ingress) => isAlb(ingress) && !named.has(objectKey(ingress)) && !ingress.metadata.deletionTimestamp,
  );
  const { loaded } = context;
  return [
    ...checkGroupChange(loaded.spec.name, {
      live: tracedToSpec(loaded, live.filter(isAlb)),
      desired: tracedToSpec(loaded, desired.filter(isAlb)),
      strangers: strangers.map(unsourced),
    }),
    ...lostServiceAddresses(context, live, desired),
    ...(await lostChartAddresses(context, client, diff, removals)),
    ...(await droppedTraefikResources(loaded, client, diff.releases)),
    ...(await missingControllers(context, client, diff, desired)),
  ];
}

/** The load balancers of our own Services that would be deleted, or made anew under another name. */
function lostServiceAddresses(
  { loaded }: Context,
  live: readonly ExposedResource[],
  desired: readonly ExposedResource[],
): Finding[] {
  const wanted = new Map(desired.filter(isService).map((service) => [objectAddress(service), service]));
  const stated = (service: ExposedResource | undefined): string =>
    (service && schemeOf(service)) ?? "the cloud's default";
  return live.filter(isService).flatMap((service) => {
    const [name, address] = [objectAddress(service), addressOf(service)];
    const next = wanted.get(name);
    if (!address || (next && stated(service) === stated(next))) return [];
    const why = next
      ? `replaced, since its scheme changes from ${stated(service)} to ${stated(next)}`
      : "deleted, since nothing in the spec uses it any more";
    return [lost(`${name} would be ${why}`, address, name, sourceLocationOf(loaded, service))];
  });
}

async function lostChartAddresses(
  { loaded }: Context,
  client: KubeClient,
  diff: ClusterDiff,
  removals: Removals,
): Promise<Finding[]> {
  const internal = (values: Record<string, unknown>): boolean => {
    const { service } = isMapping(values.controller) ? values.controller : values;
    const annotations = isMapping(service) && isMapping(service.annotations) ? service.annotations : {};
    return (
      schemeOf({
        apiVersion: "v1",
        kind: "Service",
        metadata: {
          name: "",
          annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [key, String(value)])),
        },
      }) === "internal"
    );
  };
  const rescheme = diff.releases.flatMap(({ desired, live }) =>
    live && desired.builtIn && isNginxController(desired) && internal(live.values) !== internal(desired.values)
      ? [live]
      : [],
  );
  const findings: Finding[] = [];
  for (const release of [...removals.releases, ...rescheme]) {
    for (const head of (await releaseObjects(release)).filter(isService).filter(isExposed)) {
      const service = await client.get(SERVICES, head.metadata);
      const address = service && addressOf(service);
      const why = rescheme.includes(release) ? "replaced, since its scheme changes" : "deleted with that chart";
      if (address)
        findings.push(
          lost(
            `the chart ${release.name} would be ${why}`,
            address,
            objectAddress(head),
            loaded.locate(["ingress"], "key"),
          ),
        );
    }
  }
  return findings;
}

function lost(what: string, address: string, resource: string, at: SourceRange | undefined): Finding {
  return finding("alb-replaced", { ...lostAddress(what, address), resource, at });
}

/** A route of a class that nothing serves would wait for its address until the deadline. */
async function missingControllers(
  { loaded }: Context,
  client: KubeClient,
  diff: ClusterDiff,
  desired: readonly ExposedResource[],
): Promise<Finding[]> {
  const generated = desired.filter(isIngress).filter(({ metadata }) => metadata.labels?.[APP_LABEL]);
  const findings: Finding[] = [];
  for (const [name, [route]] of groupBy(generated, (ingress) => ingressClassOf(ingress) ?? "")) {
    const written = diff.states.some(
      (state) => state.desired.kind === "IngressClass" && state.desired.metadata.name === name,
    );
    // Any chart that is yet to be applied may bring the class.
    const mayCome = diff.releases.some(
      (release) =>
        release.syncStatus !== "same" && (!release.desired.builtIn || release.desired.chart.includes("load-balancer")),
    );
    if (!route || written || mayCome || (await client.get(INGRESS_CLASSES, { name }))) continue;
    findings.push(
      finding("controller-missing", {
        message: `The cluster has no IngressClass "${name}", and slipway does not install its controller here.`,
        at: sourceLocationOf(loaded, route),
      }),
    );
  }
  return findings;
}
