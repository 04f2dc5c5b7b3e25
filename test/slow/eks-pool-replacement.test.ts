import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { example, succeeded } from "../support/folder.ts";
import { Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const PATIENT = { timeout: 10 * 60_000, interval: 1000 };

describe("replacements that go wrong", () => {
  const box = new Platform(example("1-alb-shop.yaml"));
  const fault = async (kind) => succeeded(await box.slipway(`sandbox fault ${kind}`));
  const types = (type) => box.set({ "eks.pools.general.instanceTypes": [type] });
  const cordoned = async () => (await box.nodes()).filter(({ spec }) => spec.unschedulable);
  let groups;

  beforeAll(async () => {
    box.set({ kubernetes: "1.34", "apps.api.pool": "general" });
    await box.run("up --yes");
    groups = await box.groups();
  });
  afterAll(() => box.stop());

  test("new nodes that never join leave the old pool serving, and a revert cleans up", async () => {
    const failures = await box.failuresDuring(async () => {
      await fault("nodes-never-join");
      types("t3.large");
      const failed = await box.attempt("up --yes");
      expect(failed.exitCode).toBe(1);
      expect(failed.stderr).toContain("the old nodes are still running");
      expect([(await box.groups()).length, await cordoned()]).toEqual([2, []]);
      await fault("clear");
      types("t3.medium");
      await box.run("up --yes");
    });
    expect([failures, await box.groups()]).toEqual([[], groups]);
  });

  test("a revert after a kill in the drain uncordons the old nodes, and drains the new", async () => {
    const failures = await box.failuresDuring(async () => {
      types("t3.large");
      const running = box.attempt("up --yes");
      await vi.waitFor(async () => expect(await cordoned()).not.toEqual([]), PATIENT);
      running.kill("SIGKILL");
      await running;
      types("t3.medium");
      await box.run("up --yes");
    });
    expect([failures, await box.groups(), await cordoned()]).toEqual([[], groups, []]);
  });

  test("a renamed pool takes the app that is pinned to it along", async () => {
    box.set({ "eks.pools": { workers: { instanceTypes: ["t3.medium"], size: 2 } }, "apps.api.pool": "workers" });
    expect(await box.failuresDuring(() => box.run("up --yes"))).toEqual([]);
    expect(await box.groups()).toEqual([expect.stringMatching(/^workers_/)]);
  });

  test("a self-managed pool takes over, and its roll resumes after a kill", async () => {
    const failures = await box.failuresDuring(async () => {
      box.set({ "eks.pools.workers.managed": false });
      await box.run("up --yes");
      box.set({ "eks.pools.workers.disk": { sizeGb: 40 } });
      const running = box.attempt("up --yes");
      await vi.waitFor(async () => expect(await cordoned()).not.toEqual([]), PATIENT);
      running.kill("SIGKILL");
      await running;
      await box.run("up --yes");
    });
    const [group] = (await box.toolJson("aws autoscaling describe-auto-scaling-groups")).AutoScalingGroups;
    const machines = group.Instances.map(
      ({ LifecycleState, LaunchTemplate }) => `${LifecycleState} ${LaunchTemplate.Version}`,
    );
    expect([failures, group.DesiredCapacity, machines]).toEqual([[], 2, ["InService 2", "InService 2"]]);
    const { health } = await box.json("status");
    expect(health).toContainEqual(expect.objectContaining({ healthy: true, detail: "2 of 2 instances in service" }));
  });
});
