import { expect, test } from "vitest";
import { withLiveRevision, withRestarts } from "../../../src/operations/cluster/objects/restarts.ts";

const REVISION = "slipway.dev/env-revision";
const source = (kind, data, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "env", namespace: "a", ...metadata },
  data,
});
const workload = (container, kind = "Deployment", apiVersion = "apps/v1") => ({
  apiVersion,
  kind,
  metadata: { name: "api", namespace: "a" },
  spec: { template: { spec: { containers: [container] } } },
});
const reader = workload({ envFrom: [{ secretRef: { name: "env" } }] });
const state = (desired, live, syncStatus) => ({ desired: withLiveRevision(desired, live), live, syncStatus });
const restarts = (changed, live, syncStatus, other = reader) =>
  withRestarts([state(changed, live, syncStatus), state(other, other, "same")])[1].syncStatus === "update";
const held = (manager) => ({ managedFields: [{ manager, fieldsV1: { "f:data": { "f:B": {} } } }] });

test("only a change of data restarts a reader", () => {
  const live = source("Secret", { A: "YQ==" });
  expect(restarts(source("Secret", { A: "Yg==" }), live, "update")).toBe(true);
  expect(restarts(source("Secret", { A: "Yg==" }), live, "drift")).toBe(true);
  expect(restarts(live, undefined, "create")).toBe(true);
  expect(restarts(source("Secret", { A: "YQ\n==\n" }, { labels: { a: "b" } }), live, "update")).toBe(false);
  expect(restarts(live, source("Secret", { A: "YQ==", B: "" }, held("slipway")), "update")).toBe(true);
  expect(restarts(live, source("Secret", { A: "YQ==", B: "" }, held("cainjector")), "update")).toBe(false);
});

test("a reader is a long-running workload that names the object, by kind", () => {
  const created = (other) => restarts(source("ConfigMap", { A: "1" }), undefined, "create", other);
  const envFrom = [{ configMapRef: { name: "env" } }];
  expect(created(workload({ envFrom }, "StatefulSet"))).toBe(true);
  expect(created(workload({ env: [{ valueFrom: { configMapKeyRef: { name: "env" } } }] }))).toBe(true);
  expect(created(workload({ envFrom }, "Job", "batch/v1"))).toBe(false);
  expect(created(reader)).toBe(false);
});

test("the revision is not a function of the data, and a run that was killed after the Secret still restarts", () => {
  const secret = source("Secret", { A: "YQ==" });
  const first = () =>
    withRestarts([state(secret, undefined, "create"), state(reader, undefined, "create")]).map(
      ({ desired }) => desired,
    );
  const revision = ({ spec }) => spec.template.metadata.annotations[REVISION];
  const [applied, running] = first();
  expect(revision(first()[1])).not.toBe(revision(running));
  const syncStatus = (live) =>
    withRestarts([state(secret, applied, "same"), state(reader, live, "same")])[1].syncStatus;
  expect([syncStatus(running), syncStatus(first()[1])]).toEqual(["same", "update"]);
});
