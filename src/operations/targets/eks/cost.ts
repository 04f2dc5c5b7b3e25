import { CHARTS } from "../../../catalog/charts.ts";
import { fieldsOf } from "../../../collections/fields.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { INGRESSES, SERVICES } from "../../../drivers/kubernetes/kinds.ts";
import { isClusterInaccessible } from "../../../drivers/kubernetes/transport.ts";
import { PLATFORM_LABEL } from "../../../kubernetes/labels.ts";
import type { ObjectHead } from "../../../kubernetes/objects.ts";
import { type Balancers, eksCost } from "../../../model/eks/cost.ts";
import { renderCluster } from "../../../render/cluster.ts";
import { eksProfile } from "../../../render/eks/profile.ts";
import type { Cost } from "../../report/reports.ts";
import type { Context } from "../../run/context.ts";
import type { ClusterAccess } from "../target.ts";
import type { Choices } from "./choices.ts";

const NGINX_CHARTS: readonly string[] = [CHARTS.traefik.chart, CHARTS.ingressNginx.chart];

type Exposed = Pick<ObjectHead, "kind" | "metadata"> & { spec?: unknown };

/** The monthly cost of the spec, and its change from what runs now. */
export async function planCost(
  { loaded, today }: Context,
  choices: Choices,
  cluster: () => Promise<ClusterAccess | undefined>,
): Promise<Cost> {
  const { objects, charts } = renderCluster(loaded, eksProfile(loaded, choices.model, undefined));
  const wanted = balancersOf(objects);
  if (charts.some(({ builtIn, chart }) => builtIn && NGINX_CHARTS.includes(chart))) {
    wanted.set("nginx", loaded.spec.ingress?.nginx?.scheme !== "internal");
  }
  const access = await cluster();
  const live = access
    ? await liveObjects(access.client, loaded.spec.name).then(balancersOf, (error: unknown) => {
        // The layers in the cluster are not planned then, so its load balancers do not change.
        if (isClusterInaccessible(error)) return wanted;
        throw error;
      })
    : new Map();
  return eksCost({ ...choices, balancers: { before: tally(live), after: tally(wanted) }, today });
}

async function liveObjects(client: KubeClient, platform: string): Promise<Exposed[]> {
  const ours = { labelSelector: `${PLATFORM_LABEL}=${platform}` };
  const [ingresses, services, nginx] = await Promise.all([
    client.list(INGRESSES, ours),
    client.list(SERVICES, ours),
    client.list(SERVICES, { labelSelector: `app.kubernetes.io/name in (${NGINX_CHARTS.join()}),!${PLATFORM_LABEL}` }),
  ]);
  return [...ingresses, ...services, ...nginx];
}

/** Whether each load balancer that the objects ask for faces the internet. The Ingresses of a group share one. */
function balancersOf(objects: readonly Exposed[]): Map<string, boolean> {
  const found = new Map<string, boolean>();
  for (const { kind, metadata, spec } of objects) {
    const { annotations = {}, namespace, name } = metadata;
    const own = `${kind}/${namespace}/${name}`;
    if (kind === "Service" && fieldsOf(spec).type === "LoadBalancer") {
      found.set(own, annotations["service.beta.kubernetes.io/aws-load-balancer-scheme"] === "internet-facing");
    }
    if (
      kind === "Ingress" &&
      (annotations["kubernetes.io/ingress.class"] ?? fieldsOf(spec).ingressClassName) === "alb"
    ) {
      const group = annotations["alb.ingress.kubernetes.io/group.name"] ?? own;
      found.set(group, found.get(group) || annotations["alb.ingress.kubernetes.io/scheme"] === "internet-facing");
    }
  }
  return found;
}

function tally(balancers: ReadonlyMap<string, boolean>): Balancers {
  return { count: balancers.size, internetFacing: [...balancers.values()].filter(Boolean).length };
}
