import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { objectsIn } from "../../../src/drivers/helm/releases.ts";
import { hasKeepPolicy, withKeepPolicy } from "../../../src/drivers/helm/resource-policy.ts";
import { objectAddress } from "../../../src/kubernetes/objects.ts";
import { classify } from "../../../src/operations/cluster/removals/classify.ts";
import { ebsPrice } from "../../../src/operations/cluster/removals/report.ts";

const API = { StatefulSet: "apps/v1", Deployment: "apps/v1", Database: "example.com/v1", Shard: "example.com/v1" };

function object(kind, name, { owners = [], labels, annotations, ...rest } = {}) {
  const ownerReferences = owners.map(({ kind, metadata }) => ({ kind, name: metadata.name, uid: metadata.uid }));
  const metadata = { name, namespace: "shop", uid: `${kind}:${name}`, ownerReferences, labels, annotations };
  return { apiVersion: API[kind] ?? "v1", kind, metadata, ...rest };
}
const claim = (name, more) => object("PersistentVolumeClaim", name, more);
const mounting = (name) => ({ volumes: [{ persistentVolumeClaim: { claimName: name } }] });
const set = (replicas, more) =>
  object("StatefulSet", "db", {
    ...more,
    spec: {
      replicas,
      volumeClaimTemplates: [{ metadata: { name: "data" } }],
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Delete" },
    },
  });

function run(live, transition, deleteVolumes = false) {
  const ofKind = (pattern) => live.filter(({ kind }) => pattern.test(kind));
  const storage = {
    volumes: ofKind(/^PersistentVolume/),
    statefulSets: ofKind(/^StatefulSet$/),
    pods: ofKind(/^Pod$/),
    objects: new Map(live.map((one) => [one.metadata.uid, one])),
  };
  const context = { loaded: { spec: { name: "shop" } }, permissions: { deleteVolumes } };
  const whole = { objects: [], releases: [], wanted: [], charts: [], alsoDeleted: [], ...transition };
  const removals = classify(context, whole, storage, ofKind(/^Database$/));
  const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
  return { ...removals, deleted: names(removals.objects), kept: names(removals.kept.map((one) => one.object)) };
}

describe("--delete-volumes spares a claim that is still in use", () => {
  const data = claim("data");

  test("by a wanted workload or another's pod, but not by the pod that an update replaces", () => {
    const api = object("Deployment", "api", { spec: { template: { spec: mounting("data") } } });
    const pod = (owners) => object("Pod", "one", { owners, spec: mounting("data") });
    expect(run([data], { objects: [data], wanted: [api] }, true)).toMatchObject({ deleted: [], kept: ["data"] });
    expect(run([data, pod([])], { objects: [data] }, true)).toMatchObject({ deleted: [], kept: ["data"] });
    const updated = { objects: [data], wanted: [object("Deployment", "api")] };
    expect(run([data, api, pod([api])], updated, true)).toMatchObject({ deleted: ["data"], kept: [] });
  });

  test("by a custom resource that has returned to the spec, with the resources below it", () => {
    const main = object("Database", "main");
    const shard = object("Shard", "first", { owners: [main] });
    const volume = claim("data", { owners: [shard] });
    const live = [main, shard, volume];
    expect(run(live, { objects: [main] }).kept).toEqual(["data", "first", "main"]);
    expect(run(live, { objects: [shard, volume], wanted: [main] }, true)).toMatchObject({ deleted: [], kept: [] });
  });

  test("by a custom resource that moves to another release", () => {
    const main = object("Database", "main");
    const charts = [
      { release: { name: "new", namespace: "shop" }, action: "install", before: [], after: [main] },
      { release: { name: "old", namespace: "shop" }, action: "uninstall", before: [main], after: [], uninstalls: {} },
    ];
    expect(run([main, claim("data", { owners: [main] })], { charts }, true)).toMatchObject({
      deleted: [],
      excludedFromHelm: [main],
      readopted: [{ object: main, release: { name: "new" } }],
    });
  });

  test("by another platform, under the name of a StatefulSet's claim", () => {
    const theirs = claim("data-db-0", { labels: { "slipway.dev/platform": "other" } });
    expect(run([set(1), theirs], { objects: [set(1)] }, true).deleted).toEqual(["db"]);
  });

  test("and the PersistentVolume of a claim that stays", () => {
    const volume = object("PersistentVolume", "disk", { spec: { claimRef: { uid: data.metadata.uid } } });
    expect(run([data, volume], { objects: [volume] }, true)).toMatchObject({ deleted: [], kept: ["disk"] });
    expect(run([data, volume], { objects: [volume, data] }, true).deleted).toEqual(["data", "disk"]);
  });
});

test("a resource is kept for a claim that only a label ties to it, and that claim is never deleted on a guess", () => {
  const main = object("Database", "main");
  const live = [claim("data", { labels: { "cluster-name": "main" } })];
  expect(run(live, { objects: [main] })).toMatchObject({ deleted: [], kept: ["main"] });
  expect(run(live, { objects: [main] }, true)).toMatchObject({
    deleted: ["main"],
    data: { operators: [{ volumes: live }] },
  });
  expect(run(live, { objects: [main], wanted: live })).toMatchObject({ deleted: ["main"], kept: [] });
});

test("a StatefulSet is scaled down only by a release that is upgraded", () => {
  const live = [set(2), claim("data-db-0"), claim("data-db-1")];
  const stored = [set(1)];
  const chart = (action, after) => ({ charts: [{ release: { name: "db" }, action, before: stored, after }] });
  expect(run(live, chart("none", stored))).toMatchObject({ kept: [], data: { retentions: [] } });
  expect(run(live, chart("upgrade", [set(1)]))).toMatchObject({
    kept: ["data-db-1"],
    data: { retentions: [{ ordinals: { start: 0, replicas: 1 } }] },
  });
});

test("whatever is pruned, the garbage collector then reaches no volume that the plan does not list", () => {
  const node = fc.record({
    kind: fc.constantFrom("ConfigMap", "Database", "PersistentVolumeClaim"),
    owners: fc.array(fc.nat(), { maxLength: 2 }),
    isStale: fc.boolean(),
  });
  const property = fc.property(fc.array(node, { minLength: 2, maxLength: 8 }), fc.boolean(), (nodes, deleteVolumes) => {
    const live = [];
    for (const [index, { kind, owners }] of nodes.entries())
      live.push(object(kind, `n${index}`, { owners: index > 0 ? owners.map((n) => live[n % index]) : [] }));
    const { objects, data } = run(live, { objects: live.filter((_, index) => nodes[index].isStale) }, deleteVolumes);
    const gone = new Set(objects.map(({ metadata }) => metadata.uid));
    for (const one of live) {
      const removed = data.orphaned.find(({ object }) => object === one)?.owners ?? [];
      const owners = one.metadata.ownerReferences.filter(({ uid }) => !removed.includes(uid));
      if (owners.length > 0 && owners.every(({ uid }) => gone.has(uid))) gone.add(one.metadata.uid);
    }
    const lost = live.filter(({ kind, metadata }) => kind === "PersistentVolumeClaim" && gone.has(metadata.uid));
    expect(lost.map(objectAddress)).toEqual(deleteVolumes ? data.deleted.map(objectAddress) : []);
  });
  fc.assert(property, { seed: 13, numRuns: 500 });
});

test("a stored manifest gains the keep policy on the chosen objects and is otherwise the same", async () => {
  const text = fc.oneof(fc.string(), fc.constantFrom("on", "0755", "a\n---\nb", "---"));
  const entry = fc.record({ kind: fc.constantFrom("ConfigMap", "PersistentVolumeClaim"), value: text });
  const isClaim = ({ kind }) => kind === "PersistentVolumeClaim";
  const property = fc.asyncProperty(
    fc.array(fc.array(entry, { minLength: 1, maxLength: 3 }), { maxLength: 4 }),
    async (groups) => {
      const documents = groups.map((group) =>
        group.map(({ kind, value }) => ({ apiVersion: "v1", kind, metadata: { name: "a" }, spec: { value } })),
      );
      const manifest = documents
        .map(
          (items) =>
            `---\n# Source: a.yaml\n${JSON.stringify(items.length > 1 ? { kind: "List", items } : items[0])}\n`,
        )
        .join("");
      const objects = await objectsIn([await withKeepPolicy(manifest, isClaim)]);
      expect(objects).toMatchObject(documents.flat());
      expect(objects.map(hasKeepPolicy)).toEqual(objects.map(isClaim));
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 40 });
});

test.each([
  ["ebs.csi.aws.com", undefined, "10Gi", 0.8],
  ["ebs.csi.aws.com", "gp2", "1Ti", 102.4],
  ["ebs.csi.aws.com", "gp3", "500M", 0.08],
  ["disk.csi.azure.com", undefined, "10Gi", undefined],
])("the price of a volume of %s, type %s, %s", (provisioner, type, size, price) => {
  expect(ebsPrice({ provisioner, parameters: type && { type } }, size)).toBe(price);
});
