import { afterAll, expect, test } from "vitest";
import { example } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { killed, leaveOrphans } from "../support/kill.ts";
import { Sandbox } from "../support/sandbox.ts";

const box = new Sandbox(example("1-alb-shop.yaml"));
afterAll(() => box.stop());

/** Runs the command again and again, killing it and OpenTofu as each step starts for the first time, until it ends. */
async function killAtEveryStep(command) {
  const met = new Set();
  const at = (seen) => {
    const step = seen.match(/(?<=^> ).*(?=\n)/gm)?.find((name) => !met.has(name));
    return step !== undefined && Boolean(met.add(step));
  };
  while (await killed(box, command, { at, engine: true })) expect(met.size).toBeLessThan(40);
  return [...met];
}

test("killed at every step boundary while AWS throttles and fails, up and down still finish and leave nothing", async () => {
  await box.start();
  const before = await box.inventory();
  await box.slipway("sandbox fault throttle --rate 0.03");
  await box.slipway("sandbox fault server-error --rate 0.02");
  expect(await killAtEveryStep("up --yes")).toEqual(
    expect.arrayContaining(["Apply infrastructure", "Apply workloads", "Wait for routes"]),
  );
  const { endpoints } = await box.json("status");
  expect((await get(`${endpoints[0].url}/api`)).json.workload).toBe("api");
  await leaveOrphans(box);
  expect(await killAtEveryStep("down --yes")).toEqual(
    expect.arrayContaining(["Remove routes and load balancers", "Destroy infrastructure"]),
  );
  const { faults } = JSON.parse((await box.slipway("sandbox status --json")).stdout);
  expect(faults.map(({ hits }) => hits > 0)).toEqual([true, true]);
  expect(await box.inventory()).toEqual(before);
});
