import { textOf } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { minorOf } from "../../kubernetes/versions.ts";
import type { Plan } from "../facts/plan/plan.ts";
import { minorIn } from "../facts/plan/pools.ts";
import type { Resource } from "../facts/plan/resource.ts";
import { finding } from "../rules/index.ts";
import { because } from "./data-loss.ts";

const CLUSTERS = { aws_eks_cluster: "version", azurerm_kubernetes_cluster: "kubernetes_version" };
const POOLS = {
  aws_eks_node_group: ["scaling_config", 0, "desired_size"],
  azurerm_kubernetes_cluster_node_pool: ["node_count"],
};

/** The rules over what a plan does to things that exist. */
export function checkChanges(plan: Plan): Finding[] {
  return [
    ...Object.entries(CLUSTERS).flatMap(([type, field]) =>
      plan.managed(type).flatMap((one) => clusterChange(plan, one, field)),
    ),
    ...Object.entries(POOLS).flatMap(([type, path]) =>
      plan.managed(type).flatMap((pool) => poolChange(plan, pool, Number(pool.before(...path)), pool.number(...path))),
    ),
  ];
}

function clusterChange(plan: Plan, cluster: Resource, field: string): Finding[] {
  if (cluster.replaced) {
    const message = `This plan replaces ${cluster.address}${because(cluster.replacedFor)}, and every workload in the cluster is lost.`;
    return [finding("cluster-replaced", { ...plan.about(cluster), message })];
  }
  const [from, to] = [minorIn(textOf(cluster.before(field))), minorIn(cluster.text(field))];
  if (from === undefined || to === undefined || minorOf(to) - minorOf(from) < 2) return [];
  const secret = cluster.sensitive(field);
  return [
    finding("version-skip", {
      ...plan.about(cluster),
      // Azure lets a cluster that is out of support, or on long-term support, skip.
      severity: cluster.type === "aws_eks_cluster" ? "error" : "warning",
      message: `${cluster.address} would go ${secret ? "up two or more minor versions" : `from Kubernetes ${from} to ${to}`}, but a control plane is upgraded one minor version at a time.`,
      fix: `Apply ${secret ? "the next minor version" : `1.${minorOf(from) + 1}`} first, with the nodes and add-ons, and continue from there.`,
    }),
  ];
}

function poolChange(plan: Plan, pool: Resource, live: number, planned: number | undefined): Finding[] {
  const shrinks = planned !== undefined && planned < live;
  if (pool.replaced) {
    const gap = pool.action === "replace-first";
    const effects = [
      gap ? "Its nodes are terminated before any new one exists" : "The new node group is created first",
      shrinks && `it is recreated with ${planned} nodes where ${live} run now`,
    ].filter(Boolean);
    return [
      finding("pool-replaced", {
        ...plan.about(pool),
        severity: live !== 0 && (gap || shrinks) ? "error" : "warning",
        message: `This plan replaces ${pool.address}${because(pool.replacedFor)}. ${effects.join(", and ")}.`,
        fix: "Add a second node group at the current size, drain the old one, and delete it in a later apply.",
      }),
    ];
  }
  if (!shrinks) return [];
  return [
    finding("pool-size", {
      ...plan.about(pool),
      severity: "warning",
      message: `${pool.address} runs ${live} nodes, and this plan sets it to ${planned}. The others are terminated without respecting PodDisruptionBudgets.`,
      fix: "If an autoscaler sizes it, list the desired size under ignore_changes. Otherwise drain those nodes first.",
    }),
  ];
}
