import type { KubeClient, ListOptions } from "../../../drivers/kubernetes/client.ts";
import { hasStatus } from "../../../drivers/kubernetes/transport.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import { CLASS_KINDS, isExposed, ROUTE_KINDS } from "../../../routing/dialects.ts";
import { RouteModel } from "../../../routing/model.ts";
import type { Route } from "../../../routing/route.ts";

/** The model of a cluster's ingress classes. A kind that is not installed, or that RBAC hides, counts as empty. */
export async function readRouteModel(client: KubeClient): Promise<RouteModel> {
  const lists = CLASS_KINDS.map((kind) =>
    client.list<KubeObject>(kind).catch((error: unknown) => {
      if (hasStatus(error, 403)) return [];
      throw error;
    }),
  );
  return new RouteModel((await Promise.all(lists)).flat());
}

/** The objects through which traffic enters the cluster, including those that are being deleted. */
export async function listExposed(client: KubeClient, options?: ListOptions): Promise<KubeObject[]> {
  const lists = await Promise.all(ROUTE_KINDS.map((kind) => client.list<KubeObject>(kind, options)));
  return lists.flat().filter(isExposed);
}

/** The routes that are not being deleted. The cluster's classes are read unless a model is given. */
export async function listRoutes(client: KubeClient, options?: ListOptions, given?: RouteModel): Promise<Route[]> {
  const [model, objects] = await Promise.all([given ?? readRouteModel(client), listExposed(client, options)]);
  return model.routes(objects.filter(({ metadata }) => !metadata.deletionTimestamp));
}
