import { afterEach, expect, test, vi } from "vitest";
import { SlipwayError } from "../../../src/diagnostics/error.ts";
import { KubeError } from "../../../src/drivers/kubernetes/transport.ts";
import { requireLock, withClusterLock } from "../../../src/operations/cluster/lease.ts";
import { ignoreErrorsIfOwned } from "../../../src/operations/down.ts";
import { runStages } from "../../../src/operations/upgrade/runner.ts";

afterEach(() => vi.useRealTimers());

/** Empties an owned cluster as `down` does, for longer than one renewal of the Lease, and then fails. */
function emptyCluster(renew) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const context = { loaded: { spec: { name: "shop" } }, signal: new AbortController().signal, emit() {} };
  const client = { get: async () => undefined, create: async (lease) => lease, patch: renew };
  const cluster = { client, profile: { owned: true } };
  return withClusterLock(context, cluster, () =>
    ignoreErrorsIfOwned(context, cluster, async () => {
      await vi.advanceTimersToNextTimerAsync();
      requireLock(context);
      throw new SlipwayError("A finalizer is stuck.");
    }),
  );
}

test("down goes on to the infrastructure after an error inside an owned cluster", async () => {
  await expect(emptyCluster(async () => ({}))).resolves.toBeUndefined();
});

test("down stops before the infrastructure when another run has taken its Lease", async () => {
  const taken = () => Promise.reject(new KubeError(422, "Invalid", "the test operation failed"));
  await expect(emptyCluster(taken)).rejects.toThrow("Another run has taken the cluster's lock");
});

test("no stage of any target starts after another run has taken the Lease", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const context = { loaded: { spec: { name: "shop" } }, signal: new AbortController().signal, emit() {} };
  const patch = () => Promise.reject(new KubeError(422, "Invalid", "the test operation failed"));
  const client = { get: async () => undefined, create: async (lease) => lease, patch };
  const second = vi.fn();
  const stages = [() => vi.advanceTimersToNextTimerAsync(), second].map((apply) => ({ name: "", changes: [], apply }));
  await expect(withClusterLock(context, { client }, () => runStages(context, stages))).rejects.toThrow("has taken");
  expect(second).not.toHaveBeenCalled();
});
