import { isBurstable, vmSize } from "../../catalog/azure-vm-sizes.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import type { FindingDetails } from "../rules/index.ts";
import type { ManagedResource } from "./resource.ts";

interface SystemPool {
  name: string;
  vmSize: string | undefined;
  /** Its fixed size, or the least that its autoscaler may leave. */
  nodes: number | undefined;
  maxPods: number | undefined;
  spot: boolean;
}

interface PoolProblem extends FindingDetails {
  about: "vmSize" | "nodes" | "maxPods" | "spot";
}

const MIN_PODS = 30;
const GIB = 1024;

/** What AKS rejects in a system pool, as errors, and what Microsoft advises against, as warnings. */
function systemPoolProblems({ name, vmSize: size = "", nodes, maxPods, spot }: SystemPool): PoolProblem[] {
  const problems: PoolProblem[] = [];
  const add = (about: PoolProblem["about"], refused: boolean, what: string, fix: string): void => {
    const outcome = refused
      ? "which AKS rejects"
      : "which Microsoft does not support: system pods may run out of resources or become unschedulable";
    problems.push({
      about,
      severity: refused ? "error" : "warning",
      message: `The system pool ${name} ${what}, ${outcome}.`,
      fix,
    });
  };
  const { vcpus = Infinity, memoryMib = Infinity } = vmSize(size) ?? {};
  const larger = "Use a size with 4 or more vCPUs that is not of the B series, such as Standard_D4s_v5.";
  if (vcpus < 2 || memoryMib < 4 * GIB) add("vmSize", true, `uses ${size}, with less than 2 vCPUs and 4 GiB`, larger);
  else if (isBurstable(size)) add("vmSize", false, `uses ${size}, a burstable size`, larger);
  else if (vcpus < 4) add("vmSize", false, `uses ${size}, with only ${vcpus} vCPUs`, larger);
  if (nodes !== undefined && nodes < 2)
    add("nodes", nodes < 1, nodes < 1 ? "may have no nodes" : "may have only one node", "Give it two or more.");
  if (maxPods !== undefined && maxPods < MIN_PODS)
    add("maxPods", true, `allows only ${maxPods} pods per node`, `Allow ${MIN_PODS} or more.`);
  if (spot) add("spot", true, "uses Spot VMs", "Use Spot for user pools only.");
  return problems;
}

/** The prefix of a resource's pool fields, or undefined if it has no pool. */
export function poolPrefix({ kind }: ManagedResource): string | undefined {
  return kind === "KubernetesCluster" ? "defaultNodePool." : kind === "KubernetesClusterNodePool" ? "" : undefined;
}

export function checkPools(all: readonly ManagedResource[]): Finding[] {
  return all.flatMap((resource) => {
    const prefix = poolPrefix(resource);
    if (prefix === undefined) return [];
    const number = (field: string): number | undefined => {
      const value = resource.get(prefix + field);
      return typeof value === "number" ? value : undefined;
    };
    const name = prefix ? (resource.text(`${prefix}name`) ?? "") : resource.azureName;
    const size = resource.text(`${prefix}vmSize`);
    if (!prefix && resource.text("mode") !== "System") return checkUserPool(resource, size ?? "");
    const count = number("minCount") === undefined ? "nodeCount" : "minCount";
    const fields = { vmSize: "vmSize", nodes: count, maxPods: "maxPods", spot: "priority" };
    const pool = {
      name,
      vmSize: size,
      nodes: number(count),
      maxPods: number("maxPods"),
      spot: resource.text("priority") === "Spot",
    };
    return systemPoolProblems(pool).map(({ about, ...details }) =>
      resource.report("aks-system-pool", prefix + fields[about], details),
    );
  });
}

function checkUserPool(pool: ManagedResource, size: string): Finding[] {
  const resources = vmSize(size);
  if (!resources || (resources.vcpus >= 2 && resources.memoryMib >= 2 * GIB)) return [];
  const message = `${size} has less than the 2 vCPUs and 2 GiB that AKS requires of every node.`;
  return [pool.report("input-invalid", "vmSize", { message, fix: "Use a larger size." })];
}
