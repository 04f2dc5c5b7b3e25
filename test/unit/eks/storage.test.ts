import { afterAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { check } from "../../../src/operations/check/index.ts";
import { example, Folder } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());

const EBS = { addons: { "aws-ebs-csi-driver": {} } };
const claimSpec = (more) => ({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...more });
const pvc = (more) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name: "data" },
  spec: claimSpec(more),
});
const storageClass = (provisioner) => ({
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "own" },
  provisioner,
});
const volume = (source) => ({
  apiVersion: "v1",
  kind: "PersistentVolume",
  metadata: { name: "v" },
  spec: { storageClassName: "own", ...source },
});
const OWN = pvc({ storageClassName: "own" });
const STATEFUL = {
  apiVersion: "apps/v1",
  kind: "StatefulSet",
  metadata: { name: "db" },
  spec: { volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claimSpec() }] },
};
const EPHEMERAL = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "p" },
  spec: { volumes: [{ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claimSpec() } } }] },
};
const chart = (name) => ({
  charts: { extra: { chart: name, repository: "https://charts.example", version: "1.0.0" } },
});

test.each([
  ["no default class", [pvc()], {}, {}, /^error .*no default one.*aws-ebs-csi-driver/],
  ["a volumeClaimTemplate", [STATEFUL], {}, {}, /^error .*volumeClaimTemplate data of StatefulSet/],
  ["an ephemeral volume", [EPHEMERAL], {}, {}, /^error .*ephemeral volume scratch/],
  ["gp2 without the driver", [pvc({ storageClassName: "gp2" })], {}, {}, /^error .*ebs\.csi\.aws\.com/],
  ["another cloud's class", [pvc({ storageClassName: "standard" })], EBS, {}, /^error .*Use gp3 or gp2/],
  ["gp3 beside a key", [pvc({ storageClassName: "gp3" })], { ...EBS, kmsKey: "create" }, {}, /^error .*gp3-kms/],
  ["a shared EBS volume", [pvc({ accessModes: ["ReadWriteMany"] })], EBS, {}, /^error .*ReadWriteMany/],
  ["an EFS class without the driver", [OWN, storageClass("efs.csi.aws.com")], EBS, {}, /^error .*aws-efs-csi-driver/],
  ["a volume without its driver", [OWN, volume({ csi: { driver: "efs.csi.aws.com" } })], {}, {}, /^error .*efs/],
  ["a chart that may hold anything", [pvc()], {}, chart("platform"), /^warning .*unless the chart extra/],
  ["the EBS add-on", [pvc(), STATEFUL, EPHEMERAL], EBS, {}, /^$/],
  ["gp2 with the driver", [pvc({ storageClassName: "gp2" })], EBS, {}, /^$/],
  ["a provisioner of the user's own", [OWN, storageClass("rancher.io/local-path")], {}, {}, /^$/],
  ["a static volume", [OWN, volume({ nfs: { server: "files", path: "/" } })], {}, {}, /^$/],
  ["a volume that someone else makes", [pvc({ storageClassName: "" })], {}, {}, /^$/],
  ["a driver's chart", [pvc()], {}, chart("aws-ebs-csi-driver"), /^$/],
  ["another driver's add-on", [OWN], { addons: { "aws-fsx-csi-driver": {} } }, {}, /^$/],
])("%s", async (_, objects, eks, more, expected) => {
  const spec = parse(example("1-alb-shop.yaml"));
  folder.write("objects.yaml", objects.map((object) => stringify(object)).join("---\n"));
  folder.write(
    "slipway.yaml",
    stringify({ ...spec, eks: { ...spec.eks, ...eks }, manifests: ["./objects.yaml"], ...more }),
  );
  const { findings } = await check(folder.path("slipway.yaml"), { variables: {} });
  const errors = findings.filter(({ rule, severity }) => rule === "pvc-no-provisioner" || severity === "error");
  expect(errors.map(({ severity, message, fix }) => `${severity} ${message} ${fix}`).join("\n")).toMatch(expected);
  for (const { at } of errors) expect(at.file).toMatch(/objects\.yaml$/);
});
