import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { down, up } from "../../src/index.ts";
import { Authority } from "../../src/sandbox/certificates/authority.ts";
import { serveChart } from "../support/chart-server.ts";
import { claim, configMap, crd, statefulSet, Tenant } from "../support/data-fixtures.ts";
import { succeeded } from "../support/folder.ts";
import { reached } from "../support/kill.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const box = new Sandbox(`{slipway: 1, name: data, kubernetes: "1.34", existing: {context: data}}`);
const pvc = (namespace, name) => `PersistentVolumeClaim/${namespace}/${name}`;
const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const DELETE = { whenDeleted: "Delete", whenScaled: "Delete" };

beforeAll(async () => {
  await box.start();
  const storageClass = { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", metadata: { name: "disk" } };
  await new Tenant(box, "default").kubectl("apply -f -", { ...storageClass, provisioner: "ebs.csi.aws.com" });
});
afterAll(() => box.stop());

describe("stored data is kept", () => {
  test("a PVC removed from the manifests is listed with its cost, adopted again, and deleted only on request", async () => {
    const app = new Tenant(box, "pruned");
    await app.volumesFor("db");
    app.manifests(claim("db"));
    await app.run("up --yes");
    const { uid } = (await app.get("pvc/db")).metadata;
    await app.kubectl("wait pvc/db --for=jsonpath={.status.phase}=Bound --timeout=2m");

    app.manifests();
    app.set({ protect: true });
    const output = await app.run("up --yes");
    expect(output.split("pruned is up.")).toEqual(
      Array(2).fill(expect.stringMatching(/pruned\/db +10Gi, \$0\.80 a month/)),
    );
    expect(await app.plan()).toEqual({ changes: [], kept: [pvc("pruned", "db")] });
    expect((await app.attempt("up --yes --delete-volumes")).stderr).toContain("--delete-volumes is refused");
    app.set({ protect: undefined });
    expect((await app.attempt("up --yes --delete-volumes")).stderr).toContain("--delete-volumes is refused");

    app.manifests(claim("db"));
    await app.run("up --yes");
    expect(await app.plan(" --delete-volumes")).toEqual({ changes: [], kept: [] });
    expect((await app.get("pvc/db")).metadata.uid).toBe(uid);

    app.manifests();
    expect(await app.plan(" --delete-volumes")).toEqual({ changes: [`delete ${pvc("pruned", "db")}`], kept: [] });
    await app.run("up --yes --delete-volumes");
    expect(await app.names("pvc")).toEqual([]);
  });

  test("a Helm upgrade deletes no PVC and no CRD, and another release adopts them", async () => {
    const app = new Tenant(box, "upgraded");
    const definition = crd("upgraded.example.com", "Gear");
    app.chart("store", claim("db"), definition, configMap("old"));
    await app.run("up --yes");
    app.chart("store", configMap("new"));
    const kept = ["CustomResourceDefinition/gears.upgraded.example.com", pvc("upgraded", "db")];
    const planned = await app.plan();
    await app.run("up --yes");
    expect(await app.names("pvc")).toEqual(["db"]);
    expect(await app.names("crd")).toContain("gears.upgraded.example.com");
    expect(planned).toEqual({ changes: ["delete ConfigMap/upgraded/old", "update upgraded/store"], kept });
    expect(await app.plan()).toEqual({ changes: [], kept });

    app.chart("renamed", claim("db"), definition);
    await app.run("up --yes --delete-volumes");
    expect(await app.names("pvc")).toEqual(["db"]);
    expect(await app.plan(" --delete-volumes")).toEqual({ changes: [], kept: [] });
  });

  test("an uninstall keeps PVCs, and the CRDs and Namespaces that hold others' objects", async () => {
    const app = new Tenant(box, "removed");
    const namespace = (name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    const hook = configMap("cleanup", { annotations: { "helm.sh/hook": "pre-delete" } });
    const crds = [crd("removed.example.com", "Used"), crd("removed.example.com", "Unused")];
    const list = { apiVersion: "v1", kind: "List", items: [claim("listed"), configMap("listed")] };
    app.chart(
      "store",
      claim("db"),
      claim("marked", KEEP),
      list,
      hook,
      ...crds,
      namespace("shared"),
      namespace("empty"),
    );
    await app.run("up --yes");
    await box.tool("kubectl -n shared apply -f -", {
      input: JSON.stringify({ apiVersion: "removed.example.com/v1", kind: "Used", metadata: { name: "theirs" } }),
    });

    const output = await app.run("down --yes");
    expect(await app.names("pvc")).toEqual(["db", "listed", "marked"]);
    expect(await app.names("configmaps")).toEqual(["kube-root-ca.crt"]);
    expect(await app.names("namespaces")).not.toContain("empty");
    expect(output).toContain("without its delete hooks");
    expect(output).toMatch(/Namespace\/shared +it still holds Used\/shared\/theirs/);

    await app.run("down --yes --delete-volumes");
    expect(await app.names("namespaces")).not.toContain("removed");
    expect((await app.names("crd")).filter((name) => name.includes("removed"))).toEqual(["useds.removed.example.com"]);
    expect((await app.get("useds -A")).items).toHaveLength(1);
  });

  test("a hook whose delete policy would delete a PVC stops the upgrade", async () => {
    const app = new Tenant(box, "hooked");
    const hook = claim("db", { annotations: { "helm.sh/hook": "pre-install,pre-upgrade" } });
    app.chart("store", hook, configMap("one"));
    await app.run("up --yes");
    const { uid } = (await app.get("pvc/db")).metadata;
    app.chart("store", hook, configMap("one"), configMap("two"));
    const refused = await app.attempt("up --yes");
    expect((await app.get("pvc/db")).metadata.uid).toBe(uid);
    expect(refused.stderr).toMatch(/data-loss[\s\S]*PersistentVolumeClaim\/hooked\/db/);
    expect(await app.run("up --yes --delete-volumes")).toContain(`± ${pvc("hooked", "db")}`);
    expect((await app.get("pvc/db")).metadata.uid).not.toBe(uid);
  });

  test.each(["manifests", "chart"])("a StatefulSet's retention policy deletes no PVC: %s", async (source) => {
    const app = new Tenant(box, `set-${source}`);
    const write = (...objects) =>
      source === "chart" ? app.chart("store", configMap("one"), ...objects) : app.manifests(...objects);
    const claims = ["data-db-0", "data-db-1"];
    await app.volumesFor(...claims);
    write(statefulSet("db", 2, DELETE));
    await app.run("up --yes");

    write(statefulSet("db", 1, DELETE));
    const running = box.slipway(`up --yes -f ${app.file}`, { env: await box.variables() });
    if (await reached(running, /Protect stored data/)) running.kill("SIGKILL");
    await running;
    await app.run("up --yes");
    await expect.poll(() => app.names("pods"), { timeout: 60_000 }).toEqual(["db-0"]);
    expect((await app.get("sts/db")).spec.persistentVolumeClaimRetentionPolicy).toEqual(DELETE);
    expect(await app.plan()).toEqual({ changes: [], kept: [pvc(app.name, "data-db-1")] });

    await app.run("down --yes");
    await app.kubectl("wait pod --all --for=delete --timeout=2m");
    const { items } = await app.get("pvc");
    expect(items.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp, metadata.ownerReferences])).toEqual(
      claims.map((name) => [name, undefined, undefined]),
    );

    write(statefulSet("db", 1, DELETE));
    await app.run("up --yes --delete-volumes");
    expect(await app.names("pvc")).toEqual(["data-db-0"]);
  });

  test("no PVC is garbage-collected with its owner: a chain, a replaced Job, a custom resource", async () => {
    const app = new Tenant(box, "owned");
    const job = (image) => ({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name: "seed" },
      spec: { suspend: true, template: { spec: { restartPolicy: "Never", containers: [{ name: "seed", image }] } } },
    });
    const definition = crd("owned.example.com", "Database");
    const database = { apiVersion: "owned.example.com/v1", kind: "Database", metadata: { name: "main" } };
    app.manifests(definition, database, configMap("root"), job("ghcr.io/example/seed:1"));
    await app.run("up --yes");
    await app.kubectl("create -f -", configMap("middle", await app.ownerReference("configmap/root")));
    await app.kubectl(
      "create -f -",
      claim("chained", await app.ownerReference("configmap/middle")),
      claim("operated", await app.ownerReference("database/main")),
      claim("seeded", await app.ownerReference("job/seed")),
      claim("unrelated"),
    );

    app.manifests(definition, job("ghcr.io/example/seed:2"));
    await app.run("up --yes");
    await expect.poll(() => app.names("configmaps"), { timeout: 60_000 }).not.toContain("middle");
    expect(await app.names("pvc")).toEqual(["chained", "operated", "seeded", "unrelated"]);
    const kept = ["Database/owned/main", ...["chained", "operated", "seeded"].map((name) => pvc("owned", name))];
    expect(await app.plan()).toEqual({ changes: [], kept });

    await app.run("up --yes --delete-volumes");
    expect(await app.names("pvc")).toEqual(["unrelated"]);
    expect(await app.names("databases")).toEqual([]);
  });
});

describe("a run does what was approved and no more", () => {
  test("a PVC created while the prompt is open is not deleted", async () => {
    const app = new Tenant(box, "asked");
    app.manifests(configMap("root"));
    await app.run("up --yes");
    const add = (name) => async () =>
      app.kubectl("create -f -", claim(name, await app.ownerReference("configmap/root")));
    const stop = (name) => ({ detail: expect.stringContaining(`delete ${pvc("asked", name)}  (not approved)`) });

    await expect(app.asking(down, add("first"), { deleteVolumes: true })).rejects.toMatchObject(stop("first"));
    app.manifests();
    await expect(app.asking(up, add("second"), { deleteVolumes: true })).rejects.toMatchObject(stop("second"));
    expect(await app.names("pvc")).toEqual(["first", "second"]);
    expect(await app.names("configmaps")).toContain("root");

    const { leftovers } = await app.asking(down, () => app.kubectl("create -f -", claim("third")), {
      deleteVolumes: true,
    });
    expect(await app.names("pvc")).toEqual(["third"]);
    expect(leftovers).toMatchObject([{ id: "Namespace/asked", kept: `it still holds ${pvc("asked", "third")}` }]);
  });

  test("a saved plan is refused once any of its inputs has changed", async () => {
    const app = new Tenant(box, "saved");
    const env = { PASSWORD: "hunter2" };
    const write = (value) => {
      app.chart("store", { ...configMap("one"), data: { value } });
      app.set({ "charts.store.values": { password: "${secret:PASSWORD}" } });
    };
    const refusal = async (flags = "", variables = env) =>
      (await app.attempt(`up --plan saved.json${flags}`, variables)).stderr;
    write("reviewed");
    await app.run("plan --out saved.json", env);
    expect(box.read("saved.json")).not.toContain(createHash("sha256").update('["hunter2"]').digest("hex"));

    write("edited");
    expect(await refusal()).toContain("The files of a local chart have changed");
    write("reviewed");
    expect(await refusal("", { PASSWORD: "other" })).toContain("The value of a secret has changed");
    expect(await refusal(" --delete-volumes")).toContain("The plan was made without --delete-volumes");
    await app.run("up --plan saved.json", env);
    expect((await app.get("configmap/one")).data.value).toBe("reviewed");

    app.chart("store", configMap("two"));
    await expect(app.asking(up, async () => app.chart("store", configMap("three")))).rejects.toThrow(
      "have changed since the plan",
    );
  });

  test("a saved plan is refused once its remote chart is published anew under the same version", async () => {
    const app = new Tenant(box, "remote");
    const authority = await Authority.create("charts");
    const pair = await authority.issue({ commonName: "charts", hosts: ["127.0.0.1"] });
    const pack = async (object) => {
      app.chart("store", object);
      succeeded(await box.tool("helm package remote/store"));
      return readFileSync(box.path("store-0.1.0.tgz"));
    };
    const [reviewed, other] = [await pack(configMap("reviewed")), await pack(configMap("other"))];
    const server = await serveChart({ name: "store", version: "0.1.0", archive: reviewed, ...pair });
    onTestFinished(server.close);
    box.write("charts-ca.pem", authority.certificate);
    const env = { SSL_CERT_FILE: box.path("charts-ca.pem") };
    app.set({ charts: { store: { repository: `https://${server.host}`, chart: "store", version: "0.1.0" } } });
    await app.run("plan --out remote.json", env);

    server.files.set("/chart.tgz", other);
    expect((await app.attempt("up --plan remote.json", env)).stderr).toContain("no longer serves the chart store");
    server.files.set("/chart.tgz", reviewed);
    await app.run("up --plan remote.json", env);
    expect(await app.names("configmaps")).toContain("reviewed");
  });
});
