import type { Taint } from "@aws-sdk/client-eks";
import { architectureOf, instanceType } from "../../../catalog/instance-types.ts";
import type { NodeOs } from "../../../catalog/machine-images.ts";
import { messageOf } from "../../../diagnostics/error.ts";
import { SECOND, sleep } from "../../../drivers/wait.ts";
import { inBackground } from "../../daemon/log.ts";
import type { NodeOptions } from "../../kubernetes/simulated-cluster.ts";
import type { Machine } from "../instances.ts";
import { ec2Reply } from "../replies.ts";
import { obstacleFor } from "./join-rules.ts";
import { type EksState, isRunning, type ManagedGroup, type RunningCluster } from "./state.ts";
import { type BootSettings, osOfUserData, readUserData } from "./user-data.ts";

const RETRY = 3 * SECOND;
const EFFECTS = { NO_SCHEDULE: "NoSchedule", NO_EXECUTE: "NoExecute", PREFER_NO_SCHEDULE: "PreferNoSchedule" };
const OS_NAMES: Record<NodeOs, string> = {
  al2023: "Amazon Linux 2023",
  al2: "Amazon Linux 2",
  bottlerocket: "Bottlerocket OS",
};

/** Turns instances into nodes, if their user data and their surroundings would let them join. */
export function joinInstances(world: EksState): void {
  const { machines, log, front } = world.cloud;
  const joins = new Map<string, Promise<RunningCluster | undefined>>();
  machines.on("launched", (machine) => {
    const join = boot(world, machine);
    joins.set(
      machine.id,
      join.catch(() => undefined),
    );
    inBackground(log, `booting ${machine.id}`, join);
  });
  machines.on("terminated", ({ id, hostname }) => {
    const leave = async (): Promise<void> => {
      const cluster = await joins.get(id);
      joins.delete(id);
      world.obstacles.delete(id);
      if (cluster && isRunning(cluster)) await cluster.plane.removeNode(hostname);
    };
    inBackground(log, `removing the node of ${id}`, leave());
  });
  front.intercept({
    "ec2:GetConsoleOutput": async (call, forward) => {
      const { InstanceId: instanceId = "" } = call.form;
      const obstacle = world.obstacles.get(instanceId);
      return obstacle
        ? ec2Reply(call, { instanceId, output: Buffer.from(`${obstacle}\n`).toString("base64") })
        : forward();
    },
  });
}

export function kubernetesTaint({ key = "", value, effect = "NO_SCHEDULE" }: Taint): BootSettings["taints"][number] {
  return { key, value: value || undefined, effect: EFFECTS[effect] };
}

async function boot(world: EksState, machine: Machine): Promise<RunningCluster | undefined> {
  const { cloud, obstacles } = world;
  const { id, tags } = machine;
  const os = cloud.images.byId(machine.imageId)?.family.os ?? osOfUserData(machine.userData);
  const named = (name: string | undefined): RunningCluster | undefined =>
    [...world.clusters.values()]
      .filter(isRunning)
      .find((cluster) => cluster.name === name && cluster.region === machine.region);
  const group = named(tags["eks:cluster-name"])?.groups.get(tags["eks:nodegroup-name"] ?? "");
  if (world.faults.has("nodes-never-join")) {
    obstacles.set(id, "The fault nodes-never-join was on when the instance was launched.");
    return undefined;
  }
  let settings: BootSettings;
  try {
    settings = await readUserData(machine.userData, os);
  } catch (error) {
    obstacles.set(id, messageOf(error));
    return undefined;
  }
  // With an image of its own choice, EKS adds the cluster's details to the user data.
  const merged = group !== undefined && !group.customImage;
  const name = merged ? group.described.clusterName : settings.cluster;
  if (!name) {
    obstacles.set(id, `Nothing in the user data joins ${OS_NAMES[os]} to a cluster.`);
    return undefined;
  }
  // A kubelet keeps trying for as long as its machine runs.
  while (cloud.machines.get(id)) {
    const cluster = named(name);
    const obstacle = cluster
      ? await obstacleFor(world, cluster, machine, { os, settings, merged })
      : `There is no active cluster named ${name}.`;
    if (cluster && !obstacle) {
      obstacles.delete(id);
      await cluster.plane.addNode(nodeOf(world, cluster, machine, { os, settings, group }));
      return cluster;
    }
    if (obstacle && obstacle !== obstacles.get(id)) {
      obstacles.set(id, obstacle);
      cloud.log(`${id} cannot join ${name}: ${obstacle}`);
    }
    await sleep(RETRY);
  }
  return undefined;
}

interface Origin {
  os: NodeOs;
  settings: BootSettings;
  group: ManagedGroup | undefined;
}

function nodeOf(
  { cloud }: EksState,
  cluster: RunningCluster,
  machine: Machine,
  { os, settings, group }: Origin,
): NodeOptions {
  const { id, hostname, address, subnet, type, region, zone, imageId } = machine;
  const { vcpus = 2, memoryMib = 8192, maxPods = 29, accelerator } = instanceType(type) ?? {};
  const image = cloud.images.byId(imageId);
  const { nodegroupName, capacityType, labels, taints = [] } = group?.described ?? {};
  const managed = group && {
    ...labels,
    "eks.amazonaws.com/nodegroup": nodegroupName ?? "",
    "eks.amazonaws.com/nodegroup-image": imageId,
    "eks.amazonaws.com/capacityType": capacityType ?? "ON_DEMAND",
  };
  const allTaints = [...settings.taints, ...taints.map(kubernetesTaint)];
  return {
    ...{ name: hostname, address, region, zone },
    podCidr: subnet.CidrBlock ?? "",
    version: `v${image?.kubernetes ?? cluster.described.version}.${image?.generation ?? 0}-eks-113cf36`,
    cpus: vcpus,
    memoryMiB: memoryMib,
    maxPods: settings.maxPods ?? (group && !group.customImage ? Math.min(maxPods, vcpus > 30 ? 250 : 110) : maxPods),
    resources: accelerator === "nvidia" && image?.family.accelerator ? { "nvidia.com/gpu": "1" } : {},
    architecture: architectureOf(type) === "arm64" ? "arm64" : "amd64",
    osImage: OS_NAMES[os],
    providerId: `aws:///${zone}/${id}`,
    instanceType: type,
    labels: { "topology.k8s.aws/zone-id": subnet.AvailabilityZoneId ?? "", ...settings.labels, ...managed },
    taints: [...new Map(allTaints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()],
  };
}
