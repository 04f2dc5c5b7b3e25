import { CHARTS } from "../../../catalog/charts.ts";
import type { ReleaseName } from "../../../drivers/helm/releases.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { SERVICES } from "../../../drivers/kubernetes/kinds.ts";
import { SECOND } from "../../../drivers/wait.ts";
import type { Service } from "../../../kubernetes/objects.ts";

/** Both controllers gather changes before they load them, Traefik for two seconds, and no API tells when they have. */
export const RELOAD_TIME = 4 * SECOND;

export function isNginxController({ name, namespace }: ReleaseName): boolean {
  return [CHARTS.traefik, CHARTS.ingressNginx].some((pin) => pin.chart === name && pin.namespace === namespace);
}

/** The Service whose load balancer carries all nginx routes, if one of these releases is their controller. */
export async function controllerService(
  client: KubeClient,
  releases: readonly ReleaseName[],
): Promise<Service | undefined> {
  const release = releases.find(isNginxController);
  const services = release ? await client.list(SERVICES, { namespace: release.namespace }) : [];
  return services.find(
    ({ metadata, spec }) =>
      spec?.type === "LoadBalancer" && metadata.annotations?.["meta.helm.sh/release-name"] === release?.name,
  );
}
