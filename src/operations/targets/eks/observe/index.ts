import type { Aws } from "../../../../drivers/aws/clients.ts";
import { minorOf } from "../../../../kubernetes/versions.ts";
import type { EksModel } from "../../../../model/eks/model.ts";
import { needsZones } from "../../../../model/eks/network.ts";
import type { Observed } from "../../../../model/eks/observed.ts";
import { eksOf, kubernetesOf } from "../../../../model/eks/resolve.ts";
import type { Context } from "../../../run/context.ts";
import { observeAddons, observeControlPlane, observePools, principalOf } from "./cluster.ts";
import { observeDns } from "./dns.ts";
import { observeParameters } from "./images.ts";
import { observeVpc, observeZones } from "./network.ts";
import { observeOfferings } from "./offerings.ts";

/** Reads what `resolve` and the checks need. Values stored in the previous Model are not looked up again. */
export async function observe(context: Context, aws: Aws, previous: EksModel | undefined): Promise<Observed> {
  const { loaded } = context;
  const eks = eksOf(loaded);
  const refreshImages = context.permissions.refreshImages ?? false;
  const state = Promise.all([previous && observeControlPlane(aws, previous), previous && observePools(aws, previous)]);
  const choices = state.then(([cluster]) => {
    const versions = upgradePath(cluster?.version, kubernetesOf(loaded));
    return Promise.all([
      observeAddons(aws, eks, versions, previous),
      observeParameters(aws, loaded, versions, previous, refreshImages),
    ]);
  });
  const [[cluster, pools], [addons, parameters], caller, zones, offerings, vpc, dns] = await Promise.all([
    state,
    choices,
    previous?.cluster.creator ?? principalOf(aws),
    needsZones(eks, previous) ? observeZones(aws, loaded) : undefined,
    observeOfferings(aws, loaded, previous),
    eks.network.kind === "existing" ? observeVpc(aws, loaded, eks.network) : undefined,
    observeDns(aws, loaded, previous?.dns),
  ]);
  return { caller, zones, offerings, addons, parameters, refreshImages, cluster, pools, vpc, ...dns };
}

/** Every minor version of an upgrade, including the live one: an interrupted upgrade may have left pools on an older version. */
function upgradePath(live: string | undefined, wanted: string): string[] {
  const first = Math.min(minorOf(live ?? wanted), minorOf(wanted));
  return Array.from({ length: minorOf(wanted) - first + 1 }, (_, index) => `1.${first + index}`);
}
