import { chmodSync, statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { writeOutputFolder } from "../../../src/drivers/files/output-folder.ts";
import { clusterFiles } from "../../../src/render/cluster-files.ts";
import { Folder } from "../../support/folder.ts";
import { APP, EKS, rendered } from "./support.ts";

test("no rendered file holds a placeholder, and a variable that needs an output comes from a ConfigMap", () => {
  const env = { VPC: "in ${output:vpc_id}", KEY: "${secret:KEY}", LOG: "info" };
  const charts = { db: { chart: "oci://a.test/db", version: "1.0.0", values: env } };
  const files = clusterFiles(rendered({ ...EKS, apps: { api: { ...APP, env } }, charts }, { variables: { KEY: "k" } }));
  expect(Object.values(files).join("")).not.toMatch(/\$\{(secret|output):/);
  const text = files["manifests/app-api.yaml"];
  const deployment = parseAllDocuments(text)
    .map((one) => one.toJS())
    .find((one) => one?.kind === "Deployment");
  expect(deployment.spec.template.spec.containers[0].env).toEqual([
    { name: "VPC", valueFrom: { configMapKeyRef: { name: "api-outputs", key: "VPC" } } },
    { name: "KEY", valueFrom: { secretKeyRef: { name: "api-env", key: "KEY" } } },
    { name: "LOG", value: "info" },
  ]);
  expect(text).toContain("# VPC: in <output vpc_id>\n");
});

test("only its owner can read a rendered file, even one that others could read before", () => {
  const folder = new Folder();
  onTestFinished(() => folder.remove());
  writeOutputFolder(folder.dir, { "charts/a.yaml": "1" });
  chmodSync(folder.path("charts/a.yaml"), 0o644);
  writeOutputFolder(folder.dir, { "charts/a.yaml": "2" });
  expect(statSync(folder.path("charts/a.yaml")).mode & 0o777).toBe(0o600);
});
