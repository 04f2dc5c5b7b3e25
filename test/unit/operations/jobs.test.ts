import { expect, test } from "vitest";
import { objectsIn } from "../../../src/drivers/helm/releases.ts";
import { configurationDrift } from "../../../src/operations/cluster/charts/configuration.ts";
import { waitsForJobs, withJobSyncStatus } from "../../../src/operations/cluster/jobs/manifests.ts";
import { requiredReferences } from "../../../src/operations/cluster/jobs/references.ts";

const job = (spec, status) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name: "seed", namespace: "shop", annotations: { "slipway.dev/applied": "now" } },
  spec,
  status,
});
const TTL = { ttlSecondsAfterFinished: 0 };

test.each([
  ["never ran", TTL, undefined, "create", undefined],
  ["completed and deleted itself", TTL, { version: "now", succeeded: true }, "same", undefined],
  ["was edited since", TTL, { version: "before", succeeded: true }, "create", "it was edited, so it runs again"],
  ["failed", TTL, { version: "now", succeeded: false, reason: "Why" }, "create", "it failed (Why), so it runs again"],
  ["was deleted by hand", {}, { version: "now", succeeded: true }, "create", undefined],
])("a Job that is not there and %s", (_name, spec, result, syncStatus, rerun) => {
  const state = withJobSyncStatus({ desired: job(spec), live: undefined, syncStatus: "create" }, () => result);
  expect([state.syncStatus, state.rerun]).toEqual([syncStatus, rerun]);
});

test("a failed Job runs again, unless it is someone else's", () => {
  const live = job({}, { conditions: [{ type: "Failed", status: "True", reason: "DeadlineExceeded" }] });
  const syncStatusOf = (syncStatus) =>
    withJobSyncStatus({ desired: job({}), live, syncStatus }, () => undefined).syncStatus;
  expect(["same", "foreign"].map(syncStatusOf)).toEqual(["update", "foreign"]);
});

test("only a workload that serves waits for the Jobs", () => {
  const desired = { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "db" } };
  const lives = [undefined, { ...desired, status: {} }, { ...desired, status: { readyReplicas: 1 } }];
  expect(lives.map((live) => waitsForJobs({ desired, live }))).toEqual([false, false, true]);
});

test("a pod needs what it names, except what is optional", () => {
  const env = [{ valueFrom: { secretKeyRef: { name: "db", key: "password" } } }];
  const pod = {
    containers: [{ env, envFrom: [{ configMapRef: { name: "extra", optional: true } }] }],
    volumes: [{ persistentVolumeClaim: { claimName: "data" } }, { emptyDir: {} }],
  };
  expect(requiredReferences(pod)).toEqual([
    { kind: "PersistentVolumeClaim", name: "data", keys: [] },
    { kind: "Secret", name: "db", keys: ["password"] },
  ]);
});

test("a date or a time in a chart's ConfigMap is text, and no drift", async () => {
  const [desired] = await objectsIn([
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {day: 2024-01-31, at: 12:30}}",
  ]);
  expect(configurationDrift(desired, { data: { day: "2024-01-31", at: "12:30" } })).toEqual([]);
  expect(configurationDrift(desired, { data: { day: "x", at: "12:30" } })).toEqual([
    "ConfigMap/c data.day: was edited",
  ]);
});
