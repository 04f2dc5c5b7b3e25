import { expect, test } from "vitest";
import { eksCost } from "../../../src/model/eks/cost.ts";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { shop } from "../../support/eks.ts";

const ONE = { count: 1, internetFacing: 1 };

function cost(edits, { running, today = "2026-12-01" } = {}) {
  const previous = running && resolveEks(shop(), undefined);
  const observed = running
    ? { cluster: { version: "1.36" }, pools: { [previous.pools[0].id]: { size: running } } }
    : {};
  const model = resolveEks(shop(edits), previous, observed);
  const report = eksCost({ previous, model, observed, balancers: { before: ONE, after: ONE }, today });
  return { ...report, items: Object.fromEntries(report.items.map(({ item, monthlyUsd }) => [item, monthlyUsd])) };
}

test("the shop, item by item", () => {
  const { items, monthlyUsd, deltaUsd } = cost();
  expect(items).toEqual({
    "control plane": 73,
    "nodes of general": 60.74,
    disks: 3.2,
    "NAT gateways": 32.85,
    "load balancers": 16.43,
    "public addresses": 10.95,
  });
  expect([monthlyUsd, deltaUsd]).toEqual([197.17, 197.17]);
});

test("the change is from what runs, at its live size", () => {
  expect(cost({}, { running: 4 })).toMatchObject({ deltaUsd: 0, items: { "nodes of general": 121.47 } });
  expect(cost({ "eks.network.nat": "per-zone" }, { running: 4 }).deltaUsd).toBe(36.5);
});

test("extended support is an item of its own", () => {
  expect(cost({}, { today: "2027-09-01" }).items["extended support"]).toBe(365);
});

test("an unknown price is not zero, and another region's is said", () => {
  const { items, notes, region, priceRegion } = cost({
    "eks.pools.general.instanceTypes": ["m12i.large"],
    "eks.region": "eu-west-1",
  });
  expect(items["nodes of general"]).toBeNull();
  expect(notes[0]).toContain("eu-west-1 has its own");
  expect([region, priceRegion]).toEqual(["eu-west-1", "us-east-1"]);
});
