import type * as z from "zod/mini";
import { AZURE_NAMES, CRITICAL_TAINT, type NameRule } from "../../catalog/aks.ts";
import { azureLocation, azureLocations, shortLocation } from "../../catalog/azure-locations.ts";
import { CROSSPLANE_CHART } from "../../catalog/crossplane.ts";
import { nearest } from "../../diagnostics/nearest.ts";
import { quoted } from "../../diagnostics/words.ts";
import type { Report, Schema } from "./issues.ts";
import { checkLabelsAndTaints, labelKey, labelValue, size, taint } from "./pools.ts";
import { cidr, dnsLabel, filePath, integer, matching, oneOf, scalar, text } from "./scalars.ts";
import { checked, defaulted, distinct, list, mapOf, optional, required, section } from "./structure.ts";

const MAX_NODES = 1000;

function azureName({ pattern, what, fix }: NameRule): Schema<string> {
  return matching(pattern, what, fix);
}

const location = scalar({ type: "an Azure location" }, "Write it as eastus or East US.", (value, refuse) => {
  const known = azureLocation(value);
  if (known) return known.name;
  const names = azureLocations().map(({ name }) => name);
  const guess = nearest(shortLocation(value), names);
  return refuse(
    `${quoted(value)} is not an Azure location.`,
    guess ? `Did you mean ${guess}?` : "`az account list-locations` lists them; write one as eastus or East US.",
  );
});

const poolFields = section({
  vmSize: defaulted(
    "The size of its machines.",
    matching(/^Standard_[A-Z]+\d[\w-]*$/i, "a VM size", "Write it as Standard_D4s_v5."),
    "Standard_D4s_v5",
  ),
  size: defaulted("The number of nodes, or the bounds within which AKS scales the pool.", size, 2),
  capacity: defaulted("How the machines are bought.", oneOf(["on-demand", "spot"]), "on-demand"),
  zones: optional(
    "The zones that the nodes go in. The default is all that the location has; `[]` asks for none.",
    distinct(list(oneOf(["1", "2", "3"]))),
  ),
  disk: defaulted(
    "The nodes' disk.",
    section({ sizeGb: optional("Its size in GiB. Left out, AKS chooses.", integer({ min: 30, max: 2048 })) }),
    {},
  ),
  kubelet: defaulted(
    "Kubelet settings.",
    section({ maxPods: optional("The most pods on a node.", integer({ min: 10, max: 250 })) }),
    {},
  ),
  labels: defaulted("Node labels.", mapOf(labelKey, labelValue), {}),
  taints: defaulted("Node taints. An app that names the pool tolerates them.", list(taint), []),
  maxSurge: optional(
    "How many extra nodes an upgrade may use. The default is 33%; a Spot pool has none.",
    matching(/^(100|[1-9]\d?)%?$/, "a number or a percentage", "Write 1 to 100 nodes, or 1% to 100%."),
  ),
});

export type AksPoolSpec = z.output<typeof poolFields>;

function checkPool(pool: AksPoolSpec, report: Report): void {
  checkLabelsAndTaints(pool, report);
  const { min, max, desired = min } = pool.size;
  if (max > MAX_NODES) report(["size"], `An AKS pool has at most ${MAX_NODES} nodes.`, "Use several pools.");
  if (min > max) report(["size"], `min (${min}) is above max (${max}).`, "Lower min, or raise max.");
  else if (desired < min || desired > max) {
    report(["size", "desired"], `desired (${desired}) is not from ${min} to ${max}.`, "Move it, or the bounds.");
  }
  if (pool.capacity === "spot" && pool.maxSurge !== undefined) {
    report(["maxSurge"], "AKS gives a Spot pool no extra nodes in an upgrade.", "Remove it.");
  }
  const reserved = (key: string): boolean => key === "agentpool" || key.startsWith("kubernetes.azure.com/");
  for (const key of Object.keys(pool.labels).filter(reserved)) {
    report(["labels", key], `AKS keeps the label ${key} for itself.`, "Use a key of your own.");
  }
  pool.taints.forEach(({ key }, index) => {
    if (reserved(key)) report(["taints", index], `AKS sets ${key} itself.`, "Remove this taint.");
  });
}

function checkFirstPool(pools: Record<string, AksPoolSpec>, report: Report): void {
  const [name, pool] = Object.entries(pools)[0] ?? [];
  if (!name || !pool) {
    report([], "An AKS cluster needs a system pool.", "Add one: `system: {size: 2}`.");
    return;
  }
  if (pool.capacity === "spot") {
    const message = `The first pool, ${name}, is the system pool, which AKS does not allow on Spot machines.`;
    report([name, "capacity"], message, "Put an on-demand pool first.");
  }
  pool.taints.forEach(({ key, value, effect }, index) => {
    if (key === CRITICAL_TAINT.key && value === CRITICAL_TAINT.value && effect === CRITICAL_TAINT.effect) return;
    report(
      [name, "taints", index],
      `The first pool, ${name}, is the system pool, whose only possible taint is CriticalAddonsOnly=true:NoSchedule.`,
      "Move this taint to a second pool.",
    );
  });
}

const management = section({
  context: required("Its context in your kubeconfig. The current context is never used by itself.", text()),
  namespace: defaulted(
    "The namespace for this platform's resources, and for Crossplane if slipway installs it.",
    dnsLabel(),
    CROSSPLANE_CHART.namespace,
  ),
  crossplaneVersion: optional(
    "The Crossplane to install. One that slipway installed is raised to it, and never lowered.",
    matching(/^2\.\d+\.\d+$/, "a version of Crossplane 2", 'Write it as "2.3.4".'),
  ),
  providerVersion: optional(
    "The Azure providers to install. Those that slipway installed are raised to it, and never lowered.",
    matching(/^v2\.\d+\.\d+$/, "a version 2 of provider-upjet-azure", "Write it as v2.7.0."),
  ),
});

const network = section({
  cidr: defaulted("The virtual network's range.", cidr({ min: 8, max: 29 }), "10.0.0.0/16"),
  subnet: optional("The nodes' range. The default is the first quarter of `cidr`.", cidr({ min: 8, max: 29 })),
  serviceCidr: optional("The Services' range. The default is 172.20.0.0/16.", cidr({ min: 13, max: 28 })),
  podCidr: optional("The pods' range; each node takes a /24. The default is 10.244.0.0/16.", cidr({ min: 8, max: 24 })),
  name: optional("The virtual network's name. The default is the platform's.", azureName(AZURE_NAMES.network)),
  subnetName: defaulted("The subnet's name.", azureName(AZURE_NAMES.subnet), "nodes"),
});

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"] as const;

const nodeOsUpgrade = section({
  channel: defaulted(
    "The node OS upgrade channel. With `None`, nodes get a new image only when they are upgraded or replaced.",
    oneOf(["NodeImage", "SecurityPatch", "None"]),
    "NodeImage",
  ),
  dayOfWeek: defaulted("The day of the weekly maintenance window.", oneOf(DAYS), "Sunday"),
  startTime: defaulted(
    "When the window opens.",
    matching(/^([01]\d|2[0-3]):[0-5]\d$/, "a time of day", 'Write it as "02:00".'),
    "02:00",
  ),
  utcOffset: defaulted(
    "The time zone of `startTime`.",
    matching(/^[+-](0\d|1[0-4]):[0-5]\d$/, "an offset from UTC", 'Write it as "+01:00".'),
    "+00:00",
  ),
  durationHours: defaulted("How long the window stays open.", integer({ min: 4, max: 24 }), 4),
});

const fields = section({
  location: required("The Azure location, as `eastus` or `East US`.", location),
  management: required("The cluster that runs Crossplane.", management),
  credentials: required("A service principal, as `az ad sp create-for-rbac --sdk-auth` prints it.", filePath()),
  resourceGroup: optional(
    "The resource group. One that exists is used and never deleted. The default is the platform's name.",
    azureName(AZURE_NAMES.group),
  ),
  dnsPrefix: optional(
    "The start of the API server's host name. The default is the platform's name.",
    azureName(AZURE_NAMES.dnsPrefix),
  ),
  network: defaulted("The virtual network, and the ranges inside the cluster.", network, {}),
  endpoint: optional(
    "Who may reach the Kubernetes API. Left out, it is open, with a warning.",
    section({
      publicCidrs: required("The address ranges that may reach it.", distinct(list(cidr(), { min: 1, max: 200 }))),
    }),
  ),
  tier: defaulted("The control plane's tier. `free` has no uptime guarantee.", oneOf(["standard", "free"]), "standard"),
  nodeOsUpgrade: defaulted("When AKS drains and reimages nodes to patch their operating system.", nodeOsUpgrade, {}),
  pools: defaulted(
    "Node pools by name. The first is the system pool.",
    checked(mapOf(azureName(AZURE_NAMES.pool), checked(poolFields, checkPool)), checkFirstPool),
    { system: {} },
  ),
});

export type AksSpec = z.output<typeof fields>;

export const aksSchema = checked(fields, (aks, report) => {
  if (azureLocation(aks.location)?.zones.length) return;
  for (const [name, { zones = [] }] of Object.entries(aks.pools)) {
    if (zones.length > 0) report(["pools", name, "zones"], `${aks.location} has no availability zones.`, "Remove it.");
  }
});
