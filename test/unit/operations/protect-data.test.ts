import { expect, test } from "vitest";
import { protectData } from "../../../src/operations/cluster/removals/protect-data.ts";

const set = (name) => ({ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name, namespace: "shop" } });

test.each([
  [[], ["of-chart", "of-manifest"]],
  [[set("of-manifest")], ["of-chart"]],
])("a StatefulSet is scaled down only by a run that applies it (%#)", async (deferred, expected) => {
  const scaled = [];
  const context = { loaded: { spec: { name: "shop" } }, signal: new AbortController().signal, emit() {}, clock: Date };
  const client = { patch: async (_, { name }) => scaled.push(name), get: async () => undefined, list: async () => [] };
  const ordinals = { start: 0, replicas: 1 };
  const retentions = ["of-chart", "of-manifest"].map((name) => ({ set: set(name), ordinals }));
  const data = { retentions, orphaned: [] };
  const removals = { objects: [], kept: [], charts: [], excludedFromHelm: [], readopted: [], data };
  await protectData(context, client, removals, deferred);
  expect(scaled).toEqual(expected);
});
