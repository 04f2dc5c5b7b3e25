import { afterAll, expect, test } from "vitest";
import { down, loadSpec } from "../../src/index.ts";
import { needsOf } from "../../src/sandbox/client/needs.ts";
import { sandboxEnvironment } from "../../src/sandbox/index.ts";
import { claim, statefulSet } from "../support/data-fixtures.ts";
import { Platform } from "../support/platform.ts";

const box = new Platform(`
slipway: 1
name: shop
kubernetes: "1.34"
eks:
  region: us-east-1
  endpoint: {publicCidrs: [203.0.113.7/32]}
  addons: {aws-ebs-csi-driver: {}}
  pools: {general: {instanceTypes: [t3.medium], size: 1}}
charts: {store: {chart: ./store}}
`);
afterAll(() => box.stop());

function writeChart(...claims) {
  const set = statefulSet("db", 1, { whenDeleted: "Delete" });
  set.spec.template.spec.volumes = claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const text = [set, ...claims.map((name) => claim(name))].map((object) => JSON.stringify(object)).join("\n---\n");
  box.write("store/Chart.yaml", "{apiVersion: v2, name: store, version: 0.1.0}");
  box.write("store/templates/all.yaml", text.replaceAll('"disk"', '"gp3"'));
}

test("a chart's EBS volumes outlive its upgrade and the cluster, until a run names them", async () => {
  const volumes = async () => (await box.inventory())["ec2:volume"] ?? [];
  writeChart("uploads", "cache");
  await box.run("up --yes");
  const { items } = await box.toolJson("kubectl get pv -o json");
  const ids = Object.fromEntries(items.map(({ spec }) => [spec.claimRef.name, spec.csi.volumeHandle]));
  expect(Object.keys(ids).sort()).toEqual(["cache", "data-db-0", "uploads"]);

  writeChart("uploads");
  expect((await box.run("up --yes")).stdout).toMatch(/shop\/cache +10Gi, \$0\.80 a month/);
  expect(await volumes()).toContain(ids.cache);
  await box.run("up --yes --delete-volumes");
  await expect.poll(volumes, { timeout: 120_000, interval: 2000 }).not.toContain(ids.cache);

  const loaded = await loadSpec(box.path("slipway.yaml"));
  const environment = await sandboxEnvironment(box.dir, {
    ...needsOf(loaded.spec),
    variables: process.env,
    notify() {},
  });
  const approve = () => box.kubectl("create ingress late -n default --default-backend=web:80").then(() => true);
  await expect(down(loaded, { environment, approve })).rejects.toMatchObject({
    detail: expect.stringContaining("delete Ingress/default/late  (not approved)"),
  });

  const staying = [ids.uploads, ids["data-db-0"]];
  const { stdout } = await box.run("down --yes");
  expect(await volumes()).toEqual(expect.arrayContaining(staying));
  for (const id of staying) expect(stdout).toMatch(new RegExp(`${id} .*\\$0\\.80 a month`));
  await box.run("down --yes --delete-volumes");
  expect(await volumes()).toEqual([]);
});
