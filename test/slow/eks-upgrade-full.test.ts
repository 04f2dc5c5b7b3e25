import { afterAll, expect, test, vi } from "vitest";
import { example } from "../support/folder.ts";
import { Platform } from "../support/platform.ts";

const box = new Platform(example("1-alb-shop.yaml"));
afterAll(() => box.stop());

test("1.32 to 1.34 rolls managed, self-managed and Karpenter's nodes, and drops no request", async () => {
  box.set({
    kubernetes: "1.32",
    "eks.irsa": true,
    "eks.karpenter": {},
    "eks.pools.own": { managed: false, size: 2, taints: [{ key: "own", effect: "NoSchedule" }] },
    "apps.api.pool": "own",
    // Too large for the pools, so that it runs on Karpenter's nodes.
    "apps.web.resources": { cpu: "3", memory: "128Mi" },
  });
  await box.run("up --yes");
  expect(await box.nodes("karpenter.sh/nodepool")).not.toEqual([]);

  box.set({ kubernetes: "1.34" });
  const upgrade = async () => expect((await box.run("up --yes")).stderr).toContain("Drain Karpenter's");
  expect(await box.failuresDuring(upgrade)).toEqual([]);
  await vi.waitFor(async () => expect(await box.minors()).toEqual(["1.34"]), { timeout: 60_000, interval: 2000 });
  expect(await box.nodes("slipway.dev/pool=own")).toHaveLength(2);
  expect((await box.attempt("plan --detailed-exitcode")).exitCode).toBe(0);
});
