import { CHARTS } from "../../../catalog/charts.ts";
import type { ReleaseName } from "../../../drivers/helm/releases.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { SERVICES } from "../../../drivers/kubernetes/kinds.ts";
import { SECOND } from "../../../drivers/wait.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import type { Route } from "../../../routing/route.ts";
import { serviceDialect, serviceRoute } from "../../../routing/service/dialect.ts";

/** Both controllers gather changes before they load them, Traefik for two seconds, and no API tells when they have. */
export const RELOAD_TIME = 4 * SECOND;

export function isNginxController({ name, namespace }: ReleaseName): boolean {
  return [CHARTS.traefik, CHARTS.ingressNginx].some((pin) => pin.chart === name && pin.namespace === namespace);
}

/** The Service whose load balancer carries all nginx routes, if one of these releases is their controller. */
export async function controllerService(
  client: KubeClient,
  releases: readonly ReleaseName[],
): Promise<Route | undefined> {
  const release = releases.find(isNginxController);
  const services = release ? await client.list(SERVICES, { namespace: release.namespace }) : [];
  const service = services.find((one) => serviceDialect.exposes(one) && releaseNameOf(one) === release?.name);
  return service && serviceRoute(service);
}

export function isControllerService({ kind, object }: Route): boolean {
  const { namespace = "" } = object.metadata;
  return kind === "nlb" && isNginxController({ namespace, name: releaseNameOf(object) });
}

function releaseNameOf({ metadata }: KubeObject): string {
  return metadata.annotations?.["meta.helm.sh/release-name"] ?? "";
}
