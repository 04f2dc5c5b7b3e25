import { AKS_PRICES } from "../../catalog/aks.ts";
import { azureLocation } from "../../catalog/azure-locations.ts";
import { vmSize } from "../../catalog/azure-vm-sizes.ts";
import { type Bill, HOURS_A_MONTH } from "../cost.ts";
import { type AksModel, allPools } from "./model.ts";
import type { AksObserved } from "./observed.ts";

export const AKS_BILL_NOTES = [
  "Pay-as-you-go Linux prices of June 2026 in East US, scaled to the location; Spot VMs at their full price.",
  "Disks, traffic and further public addresses are left out.",
];

/** An autoscaled pool is priced at its live size. */
export function aksBill(model: AksModel | undefined, { cluster, pools = [] }: AksObserved): Bill {
  if (!model) return new Map();
  const factor = azureLocation(model.location)?.priceFactor;
  const live = [...(cluster ? [cluster.firstPool] : []), ...pools];
  const poolCosts = allPools(model).map(({ name, size, startSize, vmSize: type }): [string, number | null] => {
    const hourly = vmSize(type)?.hourlyUsd;
    const seen = live.find((pool) => pool.name === name)?.running?.nodes;
    const nodes = Math.min(size.max, Math.max(size.min, seen ?? startSize));
    return [`pool ${name}`, hourly && factor ? hourly * factor * nodes * HOURS_A_MONTH : null];
  });
  const { standardTierHourly, loadBalancerHourly, publicAddressHourly } = AKS_PRICES;
  return new Map([
    ["AKS control plane", model.tier === "standard" ? standardTierHourly * HOURS_A_MONTH : 0],
    ...poolCosts,
    ["load balancer and outbound address", (loadBalancerHourly + publicAddressHourly) * HOURS_A_MONTH],
  ]);
}
