import type * as z from "zod/mini";
import { KUBELET_SETTINGS } from "../../catalog/kubelet-settings.ts";
import { WINDOWS } from "../unsupported.ts";
import { amazonId, awsTags, zoneName } from "./eks-scalars.ts";
import { freeForm } from "./free-form.ts";
import type { Report, Schema } from "./issues.ts";
import { checkLabelsAndTaints, labelKey, labelValue, size, taint } from "./pools.ts";
import { filePath, flag, integer, matching, oneOf, scalar, text, verbatim } from "./scalars.ts";
import { checked, defaulted, distinct, list, mapOf, optional, section } from "./structure.ts";

const UNAVAILABLE_FIX = "Write 1 to 100 nodes, or 1% to 100%.";
const maxUnavailable = scalar({ type: "a number or a percentage" }, UNAVAILABLE_FIX, (value, refuse) => {
  const [, number, percent] = /^(100|[1-9]\d?)(%)?$/.exec(value) ?? [];
  if (!number) return refuse(`${value} is not a number of nodes that EKS takes.`, UNAVAILABLE_FIX);
  return percent ? { percent: Number(number) } : { count: Number(number) };
});

const diskFields = section({
  sizeGb: defaulted("The size of the disk that holds containers, in GiB.", integer({ min: 1, max: 65536 }), 20),
  type: defaulted("The EBS volume type.", oneOf(["gp3", "gp2", "io1", "io2"]), "gp3"),
  iops: optional("Provisioned IOPS, for gp3, io1 and io2.", integer({ min: 100, max: 256000 })),
  throughput: optional("MiB a second, for gp3.", integer({ min: 125, max: 2000 })),
  encrypted: defaulted("Whether it is encrypted: with `kmsKey`, or else the account's key.", flag(), true),
});

/** EC2 accepts a launch template that breaks these, and then fails to launch every node. */
function checkDisk({ sizeGb, type, iops, throughput }: z.output<typeof diskFields>, report: Report): void {
  if (throughput !== undefined && type !== "gp3") {
    report(["throughput"], `A ${type} disk has no throughput setting.`, "Remove it, or use gp3.");
  }
  if (iops === undefined && type.startsWith("io")) report(["type"], `An ${type} disk needs iops.`, "Add iops: 3000.");
  if (iops !== undefined && type === "gp2") {
    report(["iops"], "A gp2 disk's IOPS follow its size.", "Remove it, or use gp3.");
  } else if (iops !== undefined) {
    const least = type === "gp3" ? 3000 : 100;
    const perGb = type === "io1" ? 50 : type === "io2" ? 1000 : 500;
    const most = Math.min(Math.max(least, perGb * sizeGb), type === "io1" ? 64000 : type === "io2" ? 256000 : 80000);
    if (iops < least || iops > most) {
      report(["iops"], `A ${type} disk of ${sizeGb} GiB takes ${least} to ${most} IOPS.`, "Change iops or sizeGb.");
    }
  }
  if (type === "gp3" && (throughput ?? 0) > (iops ?? 3000) / 4) {
    report(["throughput"], "A gp3 disk's throughput is at most a quarter of its IOPS.", "Lower it, or raise iops.");
  }
}

const settingText = matching(
  /^[\w.%-]+$/,
  "a kubelet value",
  "Write a word or a quantity, such as static, 10% or 500Mi.",
);
const kubeletKinds: Record<string, Schema<string | number | Record<string, string>>> = {
  integer: integer({ min: 1 }),
  text: settingText,
  map: mapOf(settingText, settingText),
};
const otherSettings = checked(freeForm(), (config, report) => {
  for (const name of Object.keys(config)) {
    if (Object.hasOwn(KUBELET_SETTINGS, name))
      report([name], `${name} has a field of its own.`, "Move it up to kubelet.");
    else if (!/^[a-z][A-Za-z0-9]*$/.test(name)) {
      report(
        [name],
        "This is not a field of a KubeletConfiguration.",
        "Write it as singleProcessOOMKill, not as a flag.",
      );
    }
  }
});
const kubelet = section({
  ...Object.fromEntries(
    Object.entries(KUBELET_SETTINGS).map(([name, { kind, description }]) => [
      name,
      optional(description, kubeletKinds[kind] ?? text()),
    ]),
  ),
  config: optional("Any other fields of a KubeletConfiguration, on `al2023`.", otherSettings),
});

const instanceType = matching(/^[a-z][a-z0-9-]*\.[a-z0-9-]+$/, "an instance type", "Write it as m7i.large.");

const poolFields = section({
  instanceTypes: defaulted(
    "The instance types, in order of preference. They decide the image's architecture and drivers.",
    distinct(list(instanceType, { min: 1, max: 20 })),
    ["t3.medium"],
  ),
  capacity: defaulted("How the instances are bought.", oneOf(["on-demand", "spot"]), "on-demand"),
  size: defaulted("The number of nodes, or its bounds for an autoscaler.", size, 2),
  os: defaulted("The operating system.", oneOf(["al2023", "al2", "bottlerocket"]), "al2023"),
  ami: optional(
    "`recommended` or `ssm:/a/path`, looked up and then held, or an image id. Left out, EKS chooses.",
    matching(
      /^(recommended|ami-[0-9a-f]{8,17}|ssm:[\w./:-]+)$/,
      "an image",
      "Write recommended, an id such as ami-0a1b2c3d, or ssm:/a/path.",
    ),
  ),
  managed: defaulted("`false` gives an Auto Scaling group of our own instead of a node group.", flag(), true),
  subnets: defaulted("Which subnets the nodes go in.", oneOf(["private", "public"]), "private"),
  zones: optional("The zones that the nodes go in. The default is all.", distinct(list(zoneName, { min: 1 }))),
  tags: defaulted("Tags for its instances, volumes and interfaces, beside the platform's.", awsTags, {}),
  kubelet: defaulted("Kubelet settings.", kubelet, {}),
  disk: defaulted("The nodes' disk.", checked(diskFields, checkDisk), {}),
  labels: defaulted("Node labels.", mapOf(labelKey, labelValue), {}),
  taints: defaulted("Node taints. An app that names the pool tolerates them.", list(taint, { max: 50 }), []),
  ssm: defaulted("Shell access through Systems Manager.", flag(), false),
  userData: optional("A script, cloud-config or NodeConfig; TOML on Bottlerocket. It is never expanded.", verbatim()),
  userDataFile: optional("A file that holds the user data.", filePath()),
  securityGroups: defaulted(
    "Security groups beside the cluster's own.",
    distinct(list(amazonId("sg", "a security group id"), { max: 15 })),
    [],
  ),
  maxUnavailable: defaulted("How many nodes may be replaced at once.", maxUnavailable, "33%"),
});

export type PoolSpec = z.output<typeof poolFields>;

/** A node group takes less than Kubernetes does, and EKS says so only after the control plane is made. */
function checkNodeGroupLimits({ labels, taints }: PoolSpec, report: Report): void {
  const tooLong = (key: string): string =>
    `EKS takes at most 63 characters, prefix included, and this key has ${key.length}.`;
  const otherwise = "or set managed: false.";
  for (const [key, value] of Object.entries(labels)) {
    if (key.length > 63) report(["labels", key], tooLong(key), `Shorten it, ${otherwise}`);
    if (value === "")
      report(["labels", key], "EKS takes no empty label value.", `Write one such as "true", ${otherwise}`);
  }
  taints.forEach(({ key }, index) => {
    if (key.length > 63) report(["taints", index, "key"], tooLong(key), `Shorten it, ${otherwise}`);
  });
}

export const poolSchema = checked(poolFields, (pool, report) => {
  if (pool.userData !== undefined && pool.userDataFile !== undefined) {
    report(["userDataFile"], "This pool also has userData.", "Keep one of the two.");
  }
  checkLabelsAndTaints(pool, report);
  if (pool.managed) checkNodeGroupLimits(pool, report);
  if (pool.kubelet.config && pool.os !== "al2023") {
    report(
      ["kubelet", "config"],
      `${pool.os} takes no KubeletConfiguration.`,
      "Use os: al2023, or set it in userData.",
    );
  }
  if (/windows/i.test(pool.ami ?? "")) report(["ami"], WINDOWS.message, WINDOWS.fix);
  if (pool.os !== "bottlerocket" && pool.disk.sizeGb < 20) {
    report(["disk", "sizeGb"], "A disk cannot be smaller than its image, which has 20 GiB.", "Write 20 or more.");
  }
});
