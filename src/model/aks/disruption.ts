import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsOf } from "../../collections/fields.ts";
import { type AksModel, type AksPool, allPools } from "./model.ts";

/** Fields that only a patch can set, and whose change has AKS reimage nodes. From its node disruption policy. */
const REIMAGING = {
  cluster: [
    ...["httpProxyConfig", "customCaTrustCertificatesBase64", "kubeletIdentity", "privateDnsZoneId"],
    ...["networkProfile", "apiServerAccessProfile", "nodeOsUpgradeChannel"],
  ],
  pool: ["capacityReservationGroupId"],
};

/** The ids of the pools whose pods are evicted when `model` is applied in place. */
export function disruptedPools(model: AksModel, previous: AksModel | undefined): string[] {
  if (!previous) return [];
  const all = differ(REIMAGING.cluster, model.patches.KubernetesCluster, previous.patches.KubernetesCluster);
  const evicting = ({ taints }: AksPool): string[] =>
    taints.filter(({ effect }) => effect === "NoExecute").map(({ key, value = "" }) => `${key}=${value}`);
  return allPools(model).flatMap((pool) => {
    const old = allPools(previous).find(({ id }) => id === pool.id);
    if (!old) return [];
    const tainted = evicting(pool).some((taint) => !evicting(old).includes(taint));
    return all || tainted || differ(REIMAGING.pool, pool.patches, old.patches) ? [pool.id] : [];
  });
}

function differ(fields: readonly string[], next: readonly Fields[] = [], old: readonly Fields[] = []): boolean {
  const values = (patches: readonly Fields[], field: string): unknown[] =>
    patches.flatMap(({ spec }) => fieldsOf(fieldsOf(spec).forProvider)[field] ?? []);
  return fields.some((field) => !isDeepStrictEqual(values(next, field), values(old, field)));
}
